/** What an account's scope remembers of the IAM that it made, besides the claims. */

import type { Placements } from "@lanyard/core/config";
import { memoized } from "../async.ts";
import { accountScope } from "../scopes.ts";
import { DECLARED } from "./jobs.ts";
import type { Records } from "./records.ts";
import type { Store } from "./table.ts";

/**
 * IAM's lists leave out the tags of policies and instance profiles, and groups have none. So the unique id of what
 * Lanyard made is noted, and stands for the mark: nobody else's resource can have that id.
 */
export interface CreationRecord {
  id?: string;
  /** Of a policy. It cannot change. */
  description?: string;
  /** The digest of the trust that a role was made with. */
  trust?: string;
}

const creationKey = (kind: string, key: string) => `made#${kind}#${key}`;

/** Of the account whose records these are. It reads them all at once. */
export function creationsIn(records: Records) {
  const all = memoized(async () => new Map((await records.of(DECLARED)).items.map(({ sk, data }) => [sk, data])));
  return {
    read: async (kind: string, key: string) => (await all()).get(creationKey(kind, key)) as CreationRecord | undefined,
    save: (kind: string, key: string, data: CreationRecord) =>
      records.put({ sk: creationKey(kind, key), subject: DECLARED, data }),
    remove: (kind: string, key: string) => records.remove({ sk: creationKey(kind, key) }),
  };
}

export const readCreation = async (store: Store, account: string, kind: string, key: string) =>
  (await store.table.get<CreationRecord>({ pk: accountScope(store, account), sk: creationKey(kind, key) }))?.data;

export const readPlacements = async (store: Store, account: string): Promise<Placements> =>
  (await store.table.get<Placements>({ pk: accountScope(store, account), sk: "placements" }))?.data ?? {};

export const savePlacements = (records: Records, data: Placements) => records.put({ sk: "placements", data });
