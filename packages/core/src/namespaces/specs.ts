/** The `spec` of each kind. A key that is not known is refused, since it may be a misspelt condition. */

import * as z from "zod";
import { choice, flag, integer, list, matching, mistyped, parsed, plainly, section, text } from "../config/fields.ts";
import { policyOf, policySize, type Statement, statementsOf } from "../documents/iam-policy/document.ts";
import { policyDocument } from "../documents/iam-policy/schema.ts";
import { parsePrincipalRef } from "../principals.ts";
import { RESOURCE_LIMITS, type ResourceKind, type ResourceRequest } from "./types.ts";

const LABEL = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
export const namespaceName = matching(new RegExp(`^(?=.{1,63}$)${LABEL}$`), "a namespace that Kubernetes allows");
export const objectName = matching(
  new RegExp(`^(?=.{1,253}$)${LABEL}(\\.${LABEL})*$`),
  "a name that Kubernetes allows",
);

const isEmpty = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.keys(value).length === 0 : (value ?? "") === "";

/** The operator is written in Go, and saves a field that was left out as `""`, `{}`, `[]` or null. */
const omissible = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (isEmpty(value) ? undefined : value), schema.optional());

const off = z.preprocess((value) => value ?? false, flag);
const description = omissible(matching(/^[\t\n\r -~\u00A1-\u00FF]{0,1000}$/, "up to 1,000 characters of Latin-1"));
const policyArn = matching(/^arn:aws[a-z-]*:iam::(\d{12}|aws):policy\/[\w+=,.@/-]{1,640}$/, "the ARN of a policy");

const DOCUMENTS = { permissions: policyDocument("permissions"), trust: policyDocument("trust") };

const OPERATOR_KEYS: Record<string, string> = {
  Sid: "sid",
  Effect: "effect",
  Principal: "principal",
  Action: "actions",
  Resource: "resources",
  Condition: "conditions",
};

function statements(use: "trust" | "permissions", limit: number, item: z.ZodType, keys: Record<string, string> = {}) {
  return list(item).transform((Statement, context): Statement[] => {
    if (Statement.length === 0) return [];
    const { data, error } = DOCUMENTS[use].safeParse({ Statement }, { error: plainly });
    for (const issue of error?.issues ?? []) {
      const path = issue.path.slice(1).map((step, depth) => (depth === 1 && keys[String(step)]) || step);
      context.addIssue({ ...issue, path });
    }
    const size = policySize(policyOf(statementsOf(data)));
    if (size > limit) context.addIssue(`As a policy it has ${size} characters, and IAM allows ${limit}.`);
    return statementsOf(data);
  });
}

const operatorStatement = section(
  Object.fromEntries(Object.values(OPERATOR_KEYS).map((key) => [key, z.unknown().optional()])),
).transform((typed) =>
  Object.fromEntries(
    Object.entries(OPERATOR_KEYS).flatMap(([key, theirs]) => (isEmpty(typed[theirs]) ? [] : [[key, typed[theirs]]])),
  ),
);

const operatorTrust = statements("trust", RESOURCE_LIMITS.trustPolicyCharacters, operatorStatement, OPERATOR_KEYS);
const operatorPolicy = statements(
  "permissions",
  RESOURCE_LIMITS.managedPolicyCharacters,
  operatorStatement,
  OPERATOR_KEYS,
);
const NEEDS_STATEMENT = { path: ["statement"], error: "It needs at least one statement." };

const referenceFields = { name: objectName, namespace: omissible(namespaceName) };
const reference = section(referenceFields);

/** Go saves a reference that was left out as one whose fields are all empty. */
const omissibleMapping = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess(
    (value) => (typeof value === "object" && Object.values(value ?? {}).every(isEmpty) ? undefined : value),
    schema.optional(),
  );

const existingRole = parsed((typed) => {
  const { type, account, path = "/", name } = parsePrincipalRef(typed);
  if (type !== "role" || path.length > 512) mistyped(`"${typed}" is not a role. Write role/<path>/<name>, or its ARN.`);
  return { ...(account && { account }), path, name };
});

const podRole = section({
  serviceAccount: omissible(objectName),
  method: omissible(choice(["pod", "irsa"])),
  statements: statements("permissions", RESOURCE_LIMITS.inlinePolicyCharacters, z.unknown()),
  policies: list(policyArn)
    .transform((arns) => [...new Set(arns)])
    .refine(
      (arns) => arns.length <= RESOURCE_LIMITS.policies,
      `A role holds at most ${RESOURCE_LIMITS.policies} policies.`,
    ),
  role: omissible(existingRole),
}).refine((spec) => !spec.role || spec.statements.length + spec.policies.length === 0, {
  path: ["role"],
  error: "An existing role has its own permissions. Give either role, or statements and policies.",
});

const role = section({
  assumeRolePolicy: operatorTrust,
  assumeRolePolicyRef: omissibleMapping(reference),
  addIRSAPolicy: off,
  createServiceAccount: off,
  maxSessionDuration: omissible(integer(3600, 43_200)),
  description,
  awsRoleName: omissible(text),
})
  .refine(
    (spec) => spec.assumeRolePolicy.length === 0 || !spec.assumeRolePolicyRef,
    "Give either assumeRolePolicy or assumeRolePolicyRef.",
  )
  .refine(
    (spec) => spec.assumeRolePolicy.length > 0 || spec.assumeRolePolicyRef || spec.addIRSAPolicy,
    "It needs one of assumeRolePolicy, assumeRolePolicyRef and addIRSAPolicy.",
  );

const assumeRolePolicy = section({ statement: operatorTrust }).refine(
  (spec) => spec.statement.length > 0,
  NEEDS_STATEMENT,
);

const policy = section({ statement: operatorPolicy, description, awsPolicyName: omissible(text) }).refine(
  (spec) => spec.statement.length > 0,
  NEEDS_STATEMENT,
);

const TARGETS = { role: "Role", user: "User", group: "Group" } as const;

const attachment = section({
  policy: omissibleMapping(reference),
  externalPolicy: omissibleMapping(section({ arn: policyArn })),
  target: section({ type: choice(["role", "user", "group"]), ...referenceFields }),
}).refine((spec) => !spec.policy !== !spec.externalPolicy, "It needs either policy or externalPolicy.");

const user = section({ createLoginProfile: off, createProgrammaticAccess: off });
const group = section({ users: list(reference) });

/** The resource's own name and namespace, which are the defaults. */
type Own = { namespace: string; name: string };
type SpecReader = (spec: unknown, own: Own) => ResourceRequest | z.ZodError;

const reading =
  <Spec>(schema: z.ZodType<Spec>, toRequest: (spec: Spec, own: Own) => ResourceRequest): SpecReader =>
  (spec, own) => {
    const result = schema.safeParse(spec ?? {}, { error: plainly });
    return result.success ? toRequest(result.data, own) : result.error;
  };

const referTo = <Kind extends ResourceKind>(kind: Kind, { name, namespace }: z.output<typeof reference>, own: Own) => ({
  kind,
  namespace: namespace ?? own.namespace,
  name,
});

export const SPEC_READERS: Record<ResourceKind, SpecReader> = {
  PodRole: reading(podRole, ({ serviceAccount, method = "pod", statements, policies, role }, own) => ({
    kind: "PodRole",
    serviceAccount: serviceAccount ?? own.name,
    method,
    statements,
    policies,
    ...(role && { role }),
  })),
  Role: reading(role, ({ assumeRolePolicyRef: shared, addIRSAPolicy, createServiceAccount, ...spec }, own) => ({
    kind: "Role",
    iamName: spec.awsRoleName ?? own.name,
    description: spec.description ?? "",
    maxSessionDuration: spec.maxSessionDuration ?? 3600,
    trust: spec.assumeRolePolicy,
    // With addIRSAPolicy the operator ignores the reference, so following it would trust more than it did.
    ...(shared && !addIRSAPolicy && { trustFrom: referTo("AssumeRolePolicy", shared, own) }),
    addIRSAPolicy,
    createServiceAccount,
  })),
  AssumeRolePolicy: reading(assumeRolePolicy, (spec) => ({ kind: "AssumeRolePolicy", statements: spec.statement })),
  Policy: reading(policy, (spec, own) => ({
    kind: "Policy",
    iamName: spec.awsPolicyName ?? own.name,
    description: spec.description ?? "",
    statements: spec.statement,
  })),
  PolicyAttachment: reading(attachment, ({ policy, externalPolicy, target }, own) => ({
    kind: "PolicyAttachment",
    policy: policy ? referTo("Policy", policy, own) : (externalPolicy?.arn ?? ""),
    target: referTo(TARGETS[target.type], target, own),
  })),
  User: reading(user, (spec, own) => ({ kind: "User", iamName: own.name, ...spec })),
  Group: reading(group, ({ users }, own) => ({
    kind: "Group",
    iamName: own.name,
    users: users.map((member) => referTo("User", member, own)),
  })),
};
