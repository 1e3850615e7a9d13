import { granted, type NodeType, principalKeyOfRef } from "@lanyard/core";
import { poolName } from "@lanyard/core/config";
import { fitIdentity, nodeTypeIn, servesNodes } from "@lanyard/core/plan";
import { type Decision, grantsOf, keepGrant, matchesCluster } from "@lanyard/core/policy";
import type { Grant, NodeRole } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import { nodeRole, roleOfProfile } from "../aws/nodes.ts";
import { CLUSTER } from "../state/jobs.ts";
import type { KindContext } from "./kinds/kind.ts";

const FOR_NODES = granted("KeptForNodes", "It is no longer granted, but nodes still use this role.");

/** Whether any node has this role, leaving out those that a mapping of type `besides` serves. Unknown means yes. */
export async function nodesUse(
  { cluster, api }: Omit<KindContext, "pass">,
  principalKey: string,
  besides?: NodeType,
): Promise<boolean> {
  const uses = ({ principal, type }: NodeRole) =>
    principalKeyOfRef(principal, cluster.account) === principalKey && !servesNodes(besides, type);
  return (await api.nodes().catch(() => undefined))?.some(uses) ?? true;
}

/** Keeps a node mapping whose end, or change of type, would cut off running nodes. */
export async function keepForNodes(
  context: KindContext,
  principalKey: string,
  decision: Decision,
  held: Grant[],
): Promise<void> {
  const { fitting } = fitIdentity(grantsOf(decision), held, "entries");
  const next = nodeTypeIn(fitting);
  const lost = held.filter(({ word }) => word.kind === "node" && !servesNodes(next, word.type));
  if (lost.length === 0 || !(await nodesUse(context, principalKey, next))) return;
  for (const grant of lost) keepGrant(decision, { ...grant, until: undefined }, FOR_NODES);
}

async function poolRoles({ pass, cluster }: KindContext): Promise<NodeRole[]> {
  const { config, account, region } = pass.runtime;
  const pools = cluster.account === account ? (config.iam?.nodePools ?? []) : [];
  const joining = pools.filter(({ clusters }) => clusters && matchesCluster(clusters, cluster));
  const roles = await inParallel(joining, async (pool) => {
    const { instanceProfile, type, name } = pool;
    const role = instanceProfile
      ? await roleOfProfile(pass.aws, account, instanceProfile)
      : `role${config.iam?.path}${poolName(pool, region)}`;
    const message = `The instance profile of node pool ${name} does not exist, or has no role.`;
    if (!role) pass.findings.raise(CLUSTER, instanceProfile ?? name, { reason: "PrincipalNotFound", message });
    const found = nodeRole(role, type, `node pool ${name}`, true);
    // A role of the same name elsewhere in the account is not the pool's.
    return instanceProfile ? found : found.map((one) => ({ ...one, principal: { ...one.principal, declared: true } }));
  });
  return roles.flat();
}

/** The roles to map as nodes without a tag. */
export async function nodesToMap(context: KindContext): Promise<NodeRole[]> {
  return [...(await poolRoles(context)), ...(context.cluster.settings?.discoverNodes ? await context.api.nodes() : [])];
}
