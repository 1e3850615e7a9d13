/** Puts SST's graph, a Terraform plan and a CloudFormation template into one form: each resource's kind and settings. */

const snake = (name) => name.replace(/(?<!^)[A-Z]/g, (letter) => `_${letter}`).toLowerCase();

const without = (object, ...keys) => Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

const byText = (a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b));

/** Without what is unset, order, a queue's host, or the difference between a value and a list of it. */
function canonical(value) {
  if (typeof value === "string") {
    return value.startsWith("{") ? canonical(JSON.parse(value)) : value.replace(/^http:\/\/127\.0\.0\.1:\d+/, "");
  }
  if (typeof value !== "object" || value === null) return value ?? undefined;
  if (Array.isArray(value)) return value.length > 1 ? value.map(canonical).sort(byText) : canonical(value[0]);
  const fields = Object.entries(value).map(([key, inner]) => [key, canonical(inner)]);
  return Object.fromEntries(fields.filter(([, inner]) => inner !== undefined && inner !== "").sort());
}

/** Each action on each resource, so that it does not matter how they are divided between policies. */
const permissionsIn = (documents) =>
  documents
    .flatMap((document) => (typeof document === "string" ? JSON.parse(document) : document).Statement)
    .flatMap(({ Action, Resource, ...rest }) =>
      [Action]
        .flat()
        .flatMap((action) => [Resource].flat().map((arn) => `${action} ${arn} ${JSON.stringify(canonical(rest))}`)),
    );

const isOverflow = ({ name }) => /-permissions-\d+$/.test(name);

const sorted = (resources) => resources.map(canonical).sort(byText);

/** Pulumi spells the provider's arguments in camel case, and its repeated blocks in the plural. */
function inProviderWords(value) {
  if (Array.isArray(value)) return value.map(inProviderWords);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      snake(key).replace(/(index)es$|(attribute)s$/, "$1$2"),
      key === "variables" || key === "dimensions" ? inner : inProviderWords(inner),
    ]),
  );
}

/** Where the code comes from, and what SST spells out though it is Lambda's default. */
const SST_ONLY = ["s3_bucket", "s3_key", "ephemeral_storage", "package_type", "publish", "logging_config"];

export function fromSst({ resources }) {
  const policyAt = (arn) => resources.find((resource) => resource.arn === arn).inputs.policy;
  const forms = {
    Function: ({ name, environment: { variables }, ...rest }) => ({
      function_name: name,
      environment: { variables: without(variables, "SST_KEY", "SST_KEY_FILE", "SST_RESOURCE_App") },
      ...without(rest, ...SST_ONLY),
    }),
    Permission: ({ function: function_name, ...rest }) => ({ function_name, ...rest }),
    MetricAlarm: ({ name, ...rest }) => ({ alarm_name: name, ...rest }),
    Table: (table) => without(table, "stream_enabled"),
    Role: ({ inline_policies, managed_policy_arns, ...rest }) => ({
      ...rest,
      permissions: permissionsIn([
        ...inline_policies.map(({ policy }) => policy),
        ...managed_policy_arns.map(policyAt),
      ]),
    }),
  };
  return sorted(
    resources
      .filter(({ kind, inputs }) => !["BucketObjectv2", "RandomBytes"].includes(kind) && !isOverflow(inputs))
      .map(({ kind, inputs }) => ({ kind: snake(kind), ...(forms[kind] ?? Object)(inProviderWords(inputs)) })),
  );
}

/** Of a resource's values, only those that the module sets. */
const configured = (values, expressions) =>
  Object.fromEntries(
    Object.entries(expressions).map(([key, inner]) => [
      key,
      Array.isArray(inner) ? values[key]?.map((block) => configured(block, Object.assign({}, ...inner))) : values[key],
    ]),
  );

/** The resources of a plan's JSON that lie in these modules, by their addresses. */
export function plannedIn(plan, ...modules) {
  return plan.resource_changes
    .filter(
      ({ module_address, mode, type }) =>
        modules.includes(module_address) && mode === "managed" && type.startsWith("aws_"),
    )
    .map(({ module_address, type, name, change }) => {
      const calls = module_address
        .replace(/\[\d+\]/g, "")
        .split(/\.?module\./)
        .slice(1);
      const { resources } = calls.reduce(
        (module, call) => module.module_calls[call].module,
        plan.configuration.root_module,
      );
      const { expressions } = resources.find((one) => one.type === type && one.name === name);
      return { kind: type.replace(/^aws_[a-z]+_/, ""), label: name, ...configured(change.after, expressions) };
    });
}

/** Inline first. */
export function policiesOf(planned, role) {
  const ofKind = (kind) => planned.filter((one) => one.kind === kind && one.role === role);
  const attached = ofKind("role_policy_attachment").map(({ policy_arn }) =>
    planned.find(({ kind, name }) => kind === "policy" && policy_arn.endsWith(`/${name}`)),
  );
  return [...ofKind("role_policy"), ...attached];
}

export function fromTerraform(planned) {
  const forms = {
    function: (lambda) => without(lambda, "filename", "source_code_hash"),
    role: (role) => ({
      ...role,
      permissions: permissionsIn(policiesOf(planned, role.name).map(({ policy }) => policy)),
    }),
    queue: (queue) => ({
      ...queue,
      redrive_policy: planned.find(
        ({ kind, queue_url }) => kind === "queue_redrive_policy" && queue_url.endsWith(queue.name),
      )?.redrive_policy,
    }),
    table: ({ global_secondary_index, ...table }) => ({
      ...table,
      global_secondary_index: global_secondary_index.map(({ key_schema, ...index }) => ({
        ...index,
        ...Object.fromEntries(key_schema.map((key) => [`${key.key_type.toLowerCase()}_key`, key.attribute_name])),
      })),
    }),
  };
  const merged = ["role_policy", "role_policy_attachment", "queue_redrive_policy"];
  return sorted(
    planned
      .filter((resource) => !merged.includes(resource.kind) && !isOverflow(resource))
      .map((resource) => without((forms[resource.kind] ?? Object)(resource), "label", "tags")),
  );
}

/** A role of a CloudFormation template, as `fromTerraform` gives one. `resources` has each one's properties. */
export function roleFromTemplate(resources, id) {
  const { RoleName, AssumeRolePolicyDocument, Policies, ManagedPolicyArns = [] } = resources[id];
  const documents = [...Policies, ...ManagedPolicyArns.map(({ Ref }) => resources[Ref])].map(
    (one) => one.PolicyDocument,
  );
  return canonical({
    kind: "role",
    name: RoleName,
    assume_role_policy: AssumeRolePolicyDocument,
    permissions: permissionsIn(documents),
  });
}
