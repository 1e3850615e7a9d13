/** What a scope stores for each subject, and under which keys. */

import { digest } from "@lanyard/core";
import type { Claim } from "@lanyard/core/plan";
import type { TimeLimitRecord } from "@lanyard/core/policy";
import type { Finding, Status } from "@lanyard/core/requests";
import type { Item } from "./table.ts";

export const claimKey = (kind: string, key: string): string => `claim#${kind}#${key}`;
export const statusKey = (subject: string, answerId: string): string => `status#${subject}#${digest(answerId)}`;
export const memoryKey = (subject: string): string => `memory#${subject}`;
export const findingKey = (subject: string, { reason, resource }: Pick<Finding, "reason" | "resource">): string =>
  `finding#${subject}#${reason}#${digest(resource)}`;

export interface Records {
  items: Item[];
  claims: Claim[];
  /** By sort key, as are the findings. */
  statuses: Map<string, Status>;
  findings: Map<string, Finding>;
  memory?: TimeLimitRecord;
}

export const itemsUnder = <Data>(items: Item[], prefix: string): Item<Data>[] =>
  items.filter(({ sk }) => sk.startsWith(prefix)) as Item<Data>[];

export function recordsIn(items: Item[]): Records {
  const byKey = <Data>(prefix: string) => new Map(itemsUnder<Data>(items, prefix).map(({ sk, data }) => [sk, data]));
  return {
    items,
    claims: [...byKey<Claim>("claim#").values()],
    statuses: byKey<Status>("status#"),
    findings: byKey<Finding>("finding#"),
    memory: itemsUnder<TimeLimitRecord>(items, "memory#")[0]?.data,
  };
}

export function bySubject(items: Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    if (item.subject) groups.get(item.subject)?.push(item) ?? groups.set(item.subject, [item]);
  }
  return groups;
}

export const claimsOf = <Spec>(claims: Claim[], kind: string): Claim<Spec>[] =>
  claims.filter((claim) => claim.kind === kind) as Claim<Spec>[];
