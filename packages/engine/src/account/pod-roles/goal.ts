/** What one cluster's roles should be, as the file and the table tell it. */

import { principalKeyOf, sameData } from "@lanyard/core";
import { type RoleSpec, roleSpecOf } from "@lanyard/core/config";
import { type Claim, claimsOfKind, isLive } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import { firstEnd } from "@lanyard/core/requests";
import { isWatched } from "../../accounts.ts";
import { inParallel } from "../../async.ts";
import type { Goal } from "../../converge/converge.ts";
import type { Runtime } from "../../runtime.ts";
import { type ClusterRecord, isDeployed, readDeployment } from "../../state/fleet.ts";
import type { JobRecords, ScopeRecords } from "../../state/items.ts";
import { POD_ROLE, podRolesJob } from "../../state/pod-roles.ts";
import { POD_ROLE_SOURCES, sourceOfPath } from "./sources.ts";

export interface PodRolesGoal extends Goal<RoleSpec> {
  /** When it may change with nothing else having done so. */
  until?: number;
}

/** What the boundaries are named after. Roles move from those that `sync` made to those of a later deployment. */
export async function boundaryStage(runtime: Runtime, account: string): Promise<string> {
  if (account !== runtime.account || (await isDeployed(runtime))) return runtime.stage;
  return (await readDeployment(runtime, "sync"))?.boundaryStage ?? runtime.stage;
}

export const goalWithoutCluster = (held: JobRecords): PodRolesGoal => ({
  desired: [],
  claims: claimsOfKind(held.claims, POD_ROLE),
  enforce: true,
});

interface ClusterView {
  /** The cluster is taken to have let go of every role that is no longer asked for. */
  isWithdrawn?: boolean;
  /** The cluster's own, where they are at hand. In a plan they are ahead of the table. */
  records?: ScopeRecords;
}

export async function goalFor(
  runtime: Runtime,
  cluster: ClusterRecord,
  held: JobRecords,
  { isWithdrawn, records }: ClusterView = {},
) {
  const settings = isWatched(runtime, cluster) ? settingsFor(runtime.config, cluster) : undefined;
  const sources = settings ? POD_ROLE_SOURCES : [];
  const roles = (await inParallel(sources, (source) => source.rolesOn(runtime, cluster, records))).flat();
  const job = podRolesJob(cluster.arn);
  const stage = roles.length > 0 ? await boundaryStage(runtime, cluster.account) : runtime.stage;
  const specs = roles.map((role) => roleSpecOf({ partition: runtime.partition, stage }, role));
  const desired = specs.map((spec) => ({ key: spec.name.toLowerCase(), job, spec }));
  const keys = new Set(desired.map(({ key }) => key));

  async function isKept(claim: Claim<RoleSpec>) {
    if (isWithdrawn || keys.has(claim.key) || !isLive(claim)) return false;
    const principalKey = principalKeyOf({ account: cluster.account, type: "role", name: claim.key });
    return sourceOfPath(claim.spec.path)?.isStillNeeded?.(runtime, cluster, principalKey);
  }
  const all = claimsOfKind<RoleSpec>(held.claims, POD_ROLE);
  const kept = await inParallel(all, isKept);
  const claims = all.filter((_claim, index) => !kept[index]);
  return { desired, claims, enforce: settings?.mode === "enforce", until: firstEnd(roles) } satisfies PodRolesGoal;
}

/** The part of a goal that the table does not show to be reached. */
export function outstandingPart(goal: PodRolesGoal, { findings }: JobRecords): PodRolesGoal {
  const troubled = new Set(findings.map(({ resource }) => resource));
  const wanted = new Map(goal.desired.map(({ key, spec }) => [key, spec]));
  const isReached = (claim: Claim<RoleSpec>) => {
    const spec = wanted.get(claim.key);
    if (troubled.has(`${POD_ROLE}/${claim.key}`)) return false;
    return isLive(claim) ? spec && sameData(claim.applied, spec) && sameData(claim.spec, spec) : !spec;
  };
  const reached = new Set(goal.claims.filter(isReached).map(({ key }) => key));
  const isOutstanding = ({ key }: { key: string }) => !reached.has(key);
  return { ...goal, desired: goal.desired.filter(isOutstanding), claims: goal.claims.filter(isOutstanding) };
}

export const keysIn = ({ desired, claims }: PodRolesGoal): Set<string> =>
  new Set([...desired, ...claims].map(({ key }) => key));
