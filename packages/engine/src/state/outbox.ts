/** Result events that wait to be sent again, ten to an item, as PutEvents takes them. */

import { randomUUID } from "node:crypto";
import { chunksOf } from "../async.ts";
import type { Records } from "./records.ts";
import { type Store, ttlAt } from "./table.ts";

export interface ResultEvent {
  type: string;
  scope: string;
  detail: Record<string, unknown>;
}

export function addToOutbox({ table, config, now }: Store, scope: string, events: ResultEvent[]): Promise<void> {
  const ttl = ttlAt(now() + config.history.keep);
  return table.append(chunksOf(events, 10).map((data) => ({ pk: scope, sk: `outbox#${randomUUID()}`, ttl, data })));
}

/** Each batch, with a way to cut it down to the events that are still unsent. */
export async function readOutbox({ table }: Store, records: Records, scope: string) {
  return (await table.list<ResultEvent[]>(scope, "outbox#")).map((item) => ({
    events: item.data,
    keepOnly: (data: ResultEvent[]) => (data.length > 0 ? records.put({ ...item, data }) : records.remove(item)),
  }));
}
