import { parse } from "yaml";
import { byLanyard } from "./world.ts";

export const DUAL = "API_AND_CONFIG_MAP";
export const ACCESS = "lanyard/access/prod";
export const NODE = "lanyard/node/prod";
export const policy = (name) => `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${name}Policy`;

/** A row of mapRoles, as someone else would write it. */
export const row = (world, name, groups, username = "someone") =>
  `- rolearn: ${world.roleArn(name)}\n  username: "${username}"\n  groups: ${JSON.stringify(groups)}\n`;

export const nodeRow = (world, name) =>
  row(world, name, ["system:bootstrappers", "system:nodes"], "system:node:{{EC2PrivateDNSName}}");

export const mapRoles = (world) => world.awsAuth("prod").mapRoles ?? "";
export const setRows = (world, ...rows) => world.editAwsAuth("prod", { mapRoles: rows.join("") });
export const addRows = (world, ...rows) => setRows(world, mapRoles(world), ...rows);

/** The role of each row in order, but for Lanyard's own. */
export const mapped = (world) =>
  (parse(mapRoles(world)) ?? [])
    .map(({ rolearn }) => rolearn.replace(/^.*?:role\//, ""))
    .filter((name) => name !== "lanyard");

/** Who a role, or `{ user }`, is on signing in to prod. */
export function identity(world, who) {
  const user = world.sandbox.signIn(world.cluster("prod"), typeof who === "string" ? { role: who } : who);
  return user && { username: user.username, groups: user.groups.filter((group) => group !== "system:authenticated") };
}

export const isNode = (world, role) => identity(world, role)?.groups.includes("system:nodes") ?? false;

/** An entry as EKS shows it, with its policies as `{ View: "cluster", Edit: ["web"] }`. */
export async function entryOf(world, principalArn) {
  const which = { clusterName: "prod", principalArn };
  const { accessEntry } = await world.eks.describeAccessEntry(which);
  const { associatedAccessPolicies } = await world.eks.listAssociatedAccessPolicies(which);
  const policies = associatedAccessPolicies.map(({ policyArn, accessScope: { type, namespaces } }) => [
    /AmazonEKS(\w+)Policy/.exec(policyArn)[1],
    type === "cluster" ? type : namespaces,
  ]);
  return { ...accessEntry, policies: Object.fromEntries(policies) };
}

/** Someone else's entry. */
export async function addEntry(world, principalArn, name?, fields = {}) {
  const which = { clusterName: "prod", principalArn };
  await world.eks.createAccessEntry({ ...which, ...fields });
  if (name)
    await world.eks.associateAccessPolicy({ ...which, policyArn: policy(name), accessScope: { type: "cluster" } });
}

/** Does something just before the next `times` calls of one action by the functions. */
export function justBefore(world, action, interfere, times = 1) {
  let left = times;
  return world.sandbox.intercept(async (call, proceed) => {
    if (call.action === action && byLanyard(call) && left-- > 0) await interfere();
    return proceed();
  });
}

export async function moveTo(world, authenticationMode) {
  await world.eks.updateClusterConfig({ name: "prod", accessConfig: { authenticationMode } });
  await world.settle();
}

/** The history's entries of one type. */
export const recorded = async (world, type) =>
  (await world.items())
    .filter(({ pk }) => pk.startsWith("history#"))
    .map(({ data }) => JSON.parse(data))
    .filter((entry) => entry.type === type);

export const reasons = async (world) => (await world.findings()).map(({ reason }) => reason).sort();
export const messageFor = async (world, reason) =>
  (await world.status()).requests.find((request) => request.reason === reason)?.message;
