/** aws-iam-operator's manifests as teams write them, and what a test wants to see of them. */

import { TEAM_RULE, withPodRoles, XRAY } from "./custom-resources.ts";

const API = "aws-iam.redradrat.xyz/v1beta1";
export const NAMESPACES_PATH = "/eks-lanyard/namespaces/";

export const OPERATOR_RULE = {
  ...TEAM_RULE,
  kinds: ["Role", "Policy", "PolicyAttachment", "User", "Group"],
  names: ["{namespace}-*", "shared"],
  policies: [XRAY],
  trusts: ["ec2.amazonaws.com", "lambda.amazonaws.com"],
};

export const withOperatorKinds = (rule = {}, settings = {}) =>
  withPodRoles({ ...OPERATOR_RULE, ...rule }, { createServiceAccounts: false, ...settings });

/** `key` is `<namespace>/<name>`. */
export function manifest(kind, key, spec = {}) {
  const [namespace, name] = key.split("/");
  return { apiVersion: API, kind, metadata: { namespace, name } as Record<string, unknown>, spec };
}

export const trusting = (service) => [
  { effect: "Allow", principal: { Service: `${service}.amazonaws.com` }, actions: ["sts:AssumeRole"] },
];

export const irsaRole = (key, spec = {}) =>
  manifest("Role", key, { addIRSAPolicy: true, createServiceAccount: true, ...spec });

export const policy = (key, action = "s3:GetObject", folder = key.split("/")[0]) =>
  manifest("Policy", key, {
    statement: [{ effect: "Allow", actions: [action], resources: [`arn:aws:s3:::data/${folder}/*`] }],
  });

export const attachment = (key, policyName, type, name) =>
  manifest("PolicyAttachment", key, {
    ...(policyName.startsWith("arn:") ? { externalPolicy: { arn: policyName } } : { policy: { name: policyName } }),
    target: { type, name },
  });

/** One of each kind. */
export const teamManifests = (team) => [
  irsaRole(`${team}/${team}-api`),
  manifest("AssumeRolePolicy", `${team}/ec2`, { statement: trusting("ec2") }),
  manifest("Role", `${team}/batch`, { awsRoleName: `${team}-batch`, assumeRolePolicyRef: { name: "ec2" } }),
  policy(`${team}/${team}-read`),
  manifest("User", `${team}/${team}-ci`, { createProgrammaticAccess: true, createLoginProfile: true }),
  manifest("Group", `${team}/${team}-bots`, { users: [{ name: `${team}-ci` }] }),
  attachment(`${team}/api-read`, `${team}-read`, "Role", `${team}-api`),
  attachment(`${team}/api-xray`, XRAY, "Role", `${team}-api`),
  attachment(`${team}/bots-read`, `${team}-read`, "Group", `${team}-bots`),
];

const pluralOf = (kind) => `${kind.toLowerCase().replace(/y$/, "ie")}s`;
const resourceOf = (kind) => `${pluralOf(kind)}.aws-iam.redradrat.xyz`;

export const pathOf = ({ kind, metadata: { namespace, name } }) =>
  `/apis/${API}/namespaces/${namespace}/${pluralOf(kind)}/${name}`;

export const listed = (world, { kind, metadata }, cluster = "prod") =>
  world.cluster(cluster).objects.get(resourceOf(kind), metadata.namespace, metadata.name);

/** Straight into the sandbox's store, with the generation that the API server would give each. */
export function storeManifests(world, manifests, cluster = "prod") {
  for (const one of manifests) {
    const { metadata, status = { observedGeneration: -1 } } = listed(world, one, cluster) ?? {};
    const generation = (metadata?.generation ?? 0) + 1;
    const object = { ...one, metadata: { ...metadata, ...one.metadata, generation }, status };
    world.cluster(cluster).objects.put(resourceOf(one.kind), object);
  }
}

export function dropManifests(world, manifests, cluster = "prod") {
  for (const { kind, metadata } of manifests)
    world.cluster(cluster).objects.delete(resourceOf(kind), metadata.namespace, metadata.name);
}

/** Such as `role/web-api`, as the sandbox keeps it. */
export const inIam = ({ sandbox }, key) => sandbox.iam().state.entities.get(key);

/** The keys of all that is under the namespaces' path. */
export const madeForNamespaces = ({ sandbox }) =>
  [...sandbox.iam().state.entities].flatMap(([key, { path }]) => (path === NAMESPACES_PATH ? key : [])).sort();

export const madeFor = (team) =>
  ["group/*-bots", "policy/*-read", "role/*-api", "role/*-batch", "user/*-ci"].map((key) => key.replace("*", team));

export const documentOf = ({ versions }) => versions.find(({ isDefault }) => isDefault).document;

export const decoded = ({ data }) =>
  Object.fromEntries(
    Object.entries<string>(data).map(([key, value]) => [key, Buffer.from(value, "base64").toString()]),
  );
