/** An account's scope keeps the roles of pods, and files them by cluster. */

import { claimKey } from "./items.ts";
import type { Store } from "./table.ts";

/** The kind of their claims. */
export const POD_ROLE = "pod-role";

/** The job for all of an account's. */
export const POD_ROLES = "pod-roles";

/** The job for one cluster's. */
export const podRolesJob = (clusterArn: string): string => `${POD_ROLES} ${clusterArn}`;

export const clusterOfJob = (job: string): string | undefined =>
  job.startsWith(podRolesJob("")) ? job.slice(podRolesJob("").length) : undefined;

/** The ARNs of the clusters for which an account's scope has a claim, live or released. */
export async function clustersWithPodRoles({ table }: Store, scope: string): Promise<string[]> {
  const claims = await table.list(scope, claimKey(POD_ROLE, ""));
  return [...new Set(claims.flatMap(({ subject = "" }) => clusterOfJob(subject) ?? []))];
}
