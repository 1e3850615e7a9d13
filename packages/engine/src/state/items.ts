/** The items that a scope keeps for each of its jobs, and how they are read. */

import { digest } from "@lanyard/core";
import { type Claim, isLive } from "@lanyard/core/plan";
import type { TimeLimitRecord } from "@lanyard/core/policy";
import type { Finding, Status } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import type { Item, Store } from "./table.ts";

/** What the table holds for one job. */
export interface JobRecords {
  claims: Claim[];
  /** By `statusId`. */
  statuses: Map<string, Status>;
  findings: Finding[];
  timeLimits?: TimeLimitRecord;
  /** For the other files of this folder, which keep items of their own under a job. */
  items: Item[];
}

/** By job. */
export type ScopeRecords = Map<string, JobRecords>;

export const statusId = (answerId: string): string => digest(answerId);

/** A role's records live with those of its account's other roles, so that the sweep reads them all at once. */
export const partitionOfScope = (scope: string): string => scope.replace(/:role\/.*/, ":roles");

export const claimKey = (kind: string, key: string): string => `claim#${kind}#${key}`;

/** As format 1 stores it. */
export type ClaimItem = Omit<Claim, "job"> & { subject: string };
export const toClaimItem = ({ job, ...claim }: Claim): ClaimItem => ({ ...claim, subject: job });
export const fromClaimItem = <Spec>({ subject, ...claim }: ClaimItem) => ({ ...claim, job: subject }) as Claim<Spec>;

export const itemsUnder = <Data>(items: Item[], prefix: string): Item<Data>[] =>
  items.filter(({ sk }) => sk.startsWith(prefix)) as Item<Data>[];

export function recordsIn(items: Item[]): JobRecords {
  const statuses = itemsUnder<Status>(items, "status#");
  return {
    items,
    claims: itemsUnder<ClaimItem>(items, "claim#").map(({ data }) => fromClaimItem(data)),
    statuses: new Map(statuses.map(({ sk, data }) => [sk.slice(sk.lastIndexOf("#") + 1), data])),
    findings: itemsUnder<Finding>(items, "finding#").map(({ data }) => data),
    timeLimits: itemsUnder<TimeLimitRecord>(items, "memory#")[0]?.data,
  };
}

export const NO_RECORDS = recordsIn([]);

export const readJobRecords = async ({ table }: Store, scope: string, job: string): Promise<JobRecords> =>
  recordsIn(await table.ofSubject(partitionOfScope(scope), job));

/** All of a scope's records, or only some types of them. */
export async function readScopeRecords({ table }: Store, scope: string, ...only: ("claim" | "status" | "finding")[]) {
  const prefixes = only.length > 0 ? only.map((type) => `${type}#`) : [undefined];
  const lists = await inParallel(prefixes, (prefix) => table.list(partitionOfScope(scope), prefix));
  const byJob = new Map<string, Item[]>();
  for (const item of lists.flat()) {
    if (item.subject) byJob.get(item.subject)?.push(item) ?? byJob.set(item.subject, [item]);
  }
  return new Map([...byJob].map(([job, items]) => [job, recordsIn(items)])) satisfies ScopeRecords;
}

export function mergeRecords(records: Iterable<JobRecords>) {
  const all = [...records];
  return {
    claims: all.flatMap(({ claims }) => claims),
    statuses: all.flatMap(({ statuses }) => [...statuses.values()]),
    findings: all.flatMap(({ findings }) => findings),
  };
}

export async function readClaim<Spec>({ table }: Store, scope: string, kind: string, key: string) {
  const item = await table.get<ClaimItem>({ pk: partitionOfScope(scope), sk: claimKey(kind, key) });
  return item && fromClaimItem<Spec>(item.data);
}

export async function readClaims<Spec>({ table }: Store, scope: string, kind: string, keys: string[]) {
  const items = await table.getMany<ClaimItem>(
    keys.map((key) => ({ pk: partitionOfScope(scope), sk: claimKey(kind, key) })),
  );
  return items.map(({ data }) => fromClaimItem<Spec>(data));
}

/** Of every kind, or of one. */
export async function readLiveClaims<Spec>({ table }: Store, scope: string, kind?: string): Promise<Claim<Spec>[]> {
  const items = await table.list<ClaimItem>(partitionOfScope(scope), kind ? claimKey(kind, "") : "claim#");
  return items.map(({ data }) => fromClaimItem<Spec>(data)).filter(isLive);
}

export const readFindings = async ({ table }: Store, scope: string, job: string): Promise<Finding[]> =>
  (await table.list<Finding>(partitionOfScope(scope), `finding#${job}#`)).map(({ data }) => data);
