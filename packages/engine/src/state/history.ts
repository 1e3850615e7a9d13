import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import type { State } from "@lanyard/core";
import type { Finding, Status } from "@lanyard/core/requests";
import type { Runtime } from "../runtime.ts";
import { type Item, ttlAt } from "./table.ts";

export interface Change {
  action: "create" | "update" | "delete" | "release";
  kind: string;
  key: string;
  principal?: string;
  before?: unknown;
  after?: unknown;
  /** It undoes a change made by hand. */
  drift: boolean;
  /** Who made the call that led to it, when an event said so. */
  by?: string;
}

export type Happening =
  | { type: "request"; status: Status; was?: State }
  /** The word is no longer asked for, and whatever it had is gone. */
  | { type: "withdrawn"; status: Status; by?: string }
  | { type: "change"; change: Change }
  | { type: "renewal"; principal: string; heldSince: number; until: number; renewals: number; by?: string }
  | { type: "finding"; finding: Finding }
  | { type: "cluster"; state: "ready" | "deleted" }
  | { type: "approval"; finding: Finding; by: string }
  /** A shared document as it was before a write, gzipped and in base64. Never published. */
  | { type: "document"; kind: string; key: string; gzip: string };

export type HistoryEntry = Happening & { scope: string; at: number };

export const documentBefore = (kind: string, key: string, content: unknown): Happening => ({
  type: "document",
  kind,
  key,
  gzip: gzipSync(JSON.stringify(content)).toString("base64"),
});

/** A cluster has a history of its own; a role's is kept with its account's. */
const historyPartition = (scope: string): string => `history#${scope.replace(/:role\/.*/, ":root")}`;

let sequence = 0;

const HISTORIES = "histories";

export function appendHistory({ table, config }: Runtime, entries: HistoryEntry[]): Promise<void> {
  const items = entries.map((entry) => ({
    pk: historyPartition(entry.scope),
    // The sequence keeps the order of entries made in one millisecond.
    sk: `${new Date(entry.at).toISOString()}#${String(sequence++).padStart(9, "0")}#${randomUUID().slice(0, 8)}`,
    ttl: ttlAt(entry.at + config.history.keep),
    data: entry,
  }));
  // A deleted cluster has no record left by which its history could be found.
  const signposts = items.flatMap(({ ttl, data }) =>
    data.type === "cluster" && data.state === "deleted" ? { pk: HISTORIES, sk: data.scope, ttl, data: data.scope } : [],
  );
  return table.append([...items, ...signposts]);
}

/** Oldest first. DynamoDB keeps expired items readable for days, so the time kept is applied here too. */
export async function historyOf({ table, config, now }: Runtime, scope: string, since = 0): Promise<HistoryEntry[]> {
  const from = new Date(Math.max(since, now() - config.history.keep)).toISOString();
  const items = await table.query<Item<HistoryEntry>>({
    text: "#pk = :pk AND #sk >= :from",
    values: { ":pk": historyPartition(scope), ":from": from },
  });
  return items.map(({ data }) => data);
}

/** Those whose history is still kept. */
export async function deletedClusters({ table }: Runtime): Promise<string[]> {
  return (await table.list<string>(HISTORIES)).map(({ data }) => data);
}
