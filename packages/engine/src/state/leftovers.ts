/** Claims of a deleted cluster whose resources IAM did not show, and may yet. */

import type { Claim } from "@lanyard/core/plan";
import { type ClaimItem, fromClaimItem, toClaimItem } from "./items.ts";
import type { Records } from "./records.ts";
import type { Store } from "./table.ts";

/** The job that looks for them again. */
export const LEFTOVERS = "remains";

export const saveLeftovers = (records: Records, createdAt: number, claims: Claim[]): Promise<void> =>
  records.put({ sk: `${LEFTOVERS}#${createdAt}`, data: { born: createdAt, claims: claims.map(toClaimItem) } });

export const removeLeftovers = (records: Records, createdAt: number): Promise<void> =>
  records.remove({ sk: `${LEFTOVERS}#${createdAt}` });

/** For each earlier cluster of this name. */
export async function readLeftovers({ table }: Store, scope: string) {
  const items = await table.list<{ born: number; claims: ClaimItem[] }>(scope, `${LEFTOVERS}#`);
  return items.map(({ data }) => ({ createdAt: data.born, claims: data.claims.map(fromClaimItem) }));
}
