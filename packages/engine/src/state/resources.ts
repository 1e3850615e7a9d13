/** What a cluster's scope remembers of its custom resources, and what a poll compares them with. */

import { type Cluster, principalKeyOfRef } from "@lanyard/core";
import { formatResource, grantedRoleOf, type ResourceKind, type StoredResource } from "@lanyard/core/namespaces";
import { itemsUnder, type JobRecords, recordsIn, type ScopeRecords } from "./items.ts";
import type { Records } from "./records.ts";
import type { Item, Store } from "./table.ts";

/** The job that reads a cluster's custom resources. */
export const RESOURCES = "custom-resources";

const PREFIX = "resource#";

/** A granted PodRole is filed under its role, so that the role's job finds it with no read of its own. */
export function jobOfResource(stored: StoredResource, cluster: Cluster): string {
  const role = grantedRoleOf(stored, cluster);
  return (role && principalKeyOfRef(role, cluster.account)) ?? RESOURCES;
}

const itemOf = (data: StoredResource, cluster: Cluster): Item<StoredResource> => ({
  pk: cluster.arn,
  sk: PREFIX + formatResource(data.meta),
  subject: jobOfResource(data, cluster),
  data,
});

export const resourcesIn = (records: JobRecords[]): StoredResource[] =>
  records.flatMap(({ items }) => itemsUnder<StoredResource>(items, PREFIX).map(({ data }) => data));

export const readResources = async ({ table }: Store, cluster: string): Promise<StoredResource[]> =>
  (await table.list<StoredResource>(cluster, PREFIX)).map(({ data }) => data);

export const saveResource = (records: Records, cluster: Cluster, stored: StoredResource): Promise<void> =>
  records.put(itemOf(stored, cluster));

export const removeResource = (records: Records, { meta }: StoredResource): Promise<void> =>
  records.remove({ sk: PREFIX + formatResource(meta) });

/** The records as they are once these are all the resources. A plan has no other way to learn it. */
export function withResources(records: ScopeRecords, cluster: Cluster, resources: StoredResource[]): ScopeRecords {
  const byJob = new Map(
    [...records].map(([job, { items }]) => [job, items.filter(({ sk }) => !sk.startsWith(PREFIX))]),
  );
  for (const item of resources.map((one) => itemOf(one, cluster))) {
    const job = item.subject ?? RESOURCES;
    byJob.get(job)?.push(item) ?? byJob.set(job, [item]);
  }
  return new Map([...byJob].map(([job, items]) => [job, recordsIn(items)]));
}

/** All that a poll needs, so that it asks EKS nothing. */
export interface PollRecord {
  endpoint?: string;
  certificateAuthority?: string;
  kinds: ResourceKind[];
  /** The digest of the last listing. Absent while the cluster cannot be read: retries then take the polls' place. */
  listed?: string;
  /** Until the first whole listing, what the table lacks is unknown. */
  wasRead: boolean;
}

const POLL = "poll";

export const pollIn = (records: JobRecords | undefined): PollRecord | undefined =>
  itemsUnder<PollRecord>(records?.items ?? [], POLL)[0]?.data;

/** By the cluster's ARN. */
export async function readPolls({ table }: Store, clusters: string[]): Promise<Map<string, PollRecord>> {
  const items = await table.getMany<PollRecord>(clusters.map((pk) => ({ pk, sk: POLL })));
  return new Map(items.map(({ pk, data }) => [pk, data]));
}

export const savePoll = (records: Records, data: PollRecord | undefined): Promise<void> =>
  data ? records.put({ sk: POLL, subject: RESOURCES, data }) : records.remove({ sk: POLL });
