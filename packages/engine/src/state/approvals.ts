import { DAY } from "@lanyard/core";
import type { Records } from "./records.ts";
import { type Store, ttlAt } from "./table.ts";

/** An approval is for the change under review, not for the same change made again later. */
const APPROVAL_LIFE = DAY;

export const saveApproval = (records: Records, token: string, at: number): Promise<void> =>
  records.put({ sk: `approval#${token}`, data: { at }, ttl: ttlAt(at + APPROVAL_LIFE) });

export async function isApproved({ table, now }: Store, scope: string, token: string): Promise<boolean> {
  const item = await table.get<{ at: number }>({ pk: scope, sk: `approval#${token}` });
  return item !== undefined && now() < item.data.at + APPROVAL_LIFE;
}
