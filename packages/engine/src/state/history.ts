import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import type { HistoryEntry, HistoryEvent } from "@lanyard/core";
import { type Item, type Store, ttlAt } from "./table.ts";

export const documentBefore = (kind: string, key: string, content: unknown): HistoryEvent => ({
  type: "document",
  kind,
  key,
  gzip: gzipSync(JSON.stringify(content)).toString("base64"),
});

/** A cluster has a history of its own; a role's is kept with its account's. */
const historyPartition = (scope: string): string => `history#${scope.replace(/:role\/.*/, ":root")}`;

let sequence = 0;

const HISTORIES = "histories";

export function appendHistory({ table, config }: Store, entries: HistoryEntry[]): Promise<void> {
  const items = entries.map((entry) => ({
    pk: historyPartition(entry.scope),
    // The sequence keeps the order of entries made in one millisecond.
    sk: `${new Date(entry.at).toISOString()}#${String(sequence++).padStart(9, "0")}#${randomUUID().slice(0, 8)}`,
    ttl: ttlAt(entry.at + config.history.keep),
    data: entry,
  }));
  // A deleted cluster has no record left by which its history could be found.
  const deletions = items.flatMap(({ ttl, data }) =>
    data.type === "cluster" && data.state === "deleted" ? { pk: HISTORIES, sk: data.scope, ttl, data: data.scope } : [],
  );
  return table.append([...items, ...deletions]);
}

/** Oldest first. DynamoDB keeps expired items readable for days, so the time kept is applied here too. */
export async function historyOf({ table, config, now }: Store, scope: string, since = 0): Promise<HistoryEntry[]> {
  const from = new Date(Math.max(since, now() - config.history.keep)).toISOString();
  const items = await table.query<Item<HistoryEntry>>({
    text: "#pk = :pk AND #sk >= :from",
    values: { ":pk": historyPartition(scope), ":from": from },
  });
  return items.map(({ data }) => data);
}

/** Those whose history is still kept. */
export async function deletedClusters({ table }: Store): Promise<string[]> {
  return (await table.list<string>(HISTORIES)).map(({ data }) => data);
}
