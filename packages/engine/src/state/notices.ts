/** What waits to be sent to a receiver, and how sending to it has gone. Both are kept in the receiver's scope. */

import { randomUUID } from "node:crypto";
import { DAY } from "@lanyard/core";
import type { NoticeKind } from "@lanyard/core/config";
import type { Records } from "./records.ts";
import { type Store, ttlAt } from "./table.ts";

export interface Notice {
  /** A rule that names any of these gets it. The first is what it is counted as. */
  kinds: [NoticeKind, ...NoticeKind[]];
  /** One line. */
  text: string;
  /** What a reader can run about it. */
  command?: string;
  /** When it is to be sent. */
  at: number;
  /** It warns of this grant's end, so it is sent only if the grant still ends then. */
  expiry?: { scope: string; grant: string; until: number };
}

export type StoredNotice = Notice & { key: string };

export interface DeliveryRecord {
  /** Nothing is sent before this. */
  notBefore: number;
  /** In a row. */
  failures: number;
}

/** How long a notice is tried for. */
export const NOTICE_LIFE = DAY;

let sequence = 0;

export function addNotices({ table }: Store, scope: string, notices: Notice[]): Promise<void> {
  return table.append(
    notices.map((data) => ({
      pk: scope,
      // The sequence keeps the order of notices made in one millisecond.
      sk: `notice#${new Date(data.at).toISOString()}#${String(sequence++).padStart(9, "0")}#${randomUUID().slice(0, 8)}`,
      ttl: ttlAt(data.at + NOTICE_LIFE),
      data,
    })),
  );
}

/** Oldest first, with those that are not due yet. */
export const readNotices = async ({ table }: Store, scope: string): Promise<StoredNotice[]> =>
  (await table.list<Notice>(scope, "notice#")).map(({ sk, data }) => ({ ...data, key: sk }));

export const removeNotice = (records: Records, scope: string, { key }: StoredNotice): Promise<void> =>
  records.remove({ pk: scope, sk: key });

export const readDelivery = async ({ table }: Store, scope: string): Promise<DeliveryRecord> =>
  (await table.get<DeliveryRecord>({ pk: scope, sk: "delivery" }))?.data ?? { notBefore: 0, failures: 0 };

export const saveDelivery = (records: Records, scope: string, data: DeliveryRecord): Promise<void> =>
  records.put({ pk: scope, sk: "delivery", data });
