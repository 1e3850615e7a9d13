/** What asks for pods' roles. Each source has a section of the file, and that section's path. */

import { type Config, POD_ROLE_PATHS, type PodRoleSection, type PodRoleSpec } from "@lanyard/core/config";
import { emptyRoleEnd, podRoleOf, roleKeptAt } from "@lanyard/core/namespaces";
import { settingsFor, workloadsOn } from "@lanyard/core/policy";
import type { Runtime } from "../../runtime.ts";
import type { ClusterRecord } from "../../state/fleet.ts";
import { readJobRecords, type ScopeRecords } from "../../state/items.ts";
import { readPolls, readResources, resourcesIn } from "../../state/resources.ts";

/** With `until`, the account looks again at that time. */
export type DesiredPodRole = PodRoleSpec & { until?: number };

export interface PodRoleSource {
  section: PodRoleSection;
  isUsed(config: Config): boolean;
  /** From the file and the table alone. If it throws, none of the cluster's roles is changed. */
  rolesOn(runtime: Runtime, cluster: ClusterRecord, records?: ScopeRecords): Promise<DesiredPodRole[]>;
  /** Whether a role that it no longer asks for must stay for now. Without this, it goes at once. */
  isStillNeeded?(runtime: Runtime, cluster: ClusterRecord, principalKey: string): Promise<boolean>;
}

const workloads: PodRoleSource = {
  section: "workloads",
  isUsed: (config) => config.workloads !== undefined,
  rolesOn: async (runtime, cluster) => workloadsOn(runtime, cluster).workloads.map(({ role }) => role),
  // The cluster withdraws the grant first, so whatever holds that for approval holds the role too.
  async isStillNeeded(runtime, { arn }, principalKey) {
    const { statuses } = await readJobRecords(runtime, arn, principalKey);
    return [...statuses.values()].some(({ state, source }) => state === "granted" && source.startsWith("workload "));
  },
};

const namespaces: PodRoleSource = {
  section: "namespaces",
  isUsed: (config) => config.clusters.some(({ customResources }) => customResources),
  async rolesOn(runtime, cluster, records) {
    const resources = records ? resourcesIn([...records.values()]) : await readResources(runtime, cluster.arn);
    return resources.flatMap((stored) => {
      const [role, spec] = [roleKeptAt(stored.role, runtime.now()), podRoleOf(stored, cluster)];
      return role && spec ? { ...spec, until: emptyRoleEnd(role) } : [];
    });
  },
  // After the table was lost, no resource is stored until the cluster has been read.
  isStillNeeded: async (runtime, cluster) =>
    settingsFor(runtime.config, cluster)?.customResources === true &&
    !(await readPolls(runtime, [cluster.arn])).get(cluster.arn)?.wasRead,
};

export const POD_ROLE_SOURCES = [workloads, namespaces];

export const usesPodRoles = (config: Config): boolean => POD_ROLE_SOURCES.some((source) => source.isUsed(config));

export const sourceOfPath = (path: string): PodRoleSource | undefined =>
  POD_ROLE_SOURCES.find(({ section }) => path.startsWith(POD_ROLE_PATHS[section]));
