/**
 * Elevations are kept in two partitions. The function `elevate` writes what people say into its own, and can write no
 * other. `reconcile` writes what came of it.
 */

import { randomUUID } from "node:crypto";
import { DAY, HOUR, SECOND } from "@lanyard/core";
import {
  type Elevation,
  type ElevationRequest,
  type ElevationTerms,
  LISTED_FOR,
  personKeyOf,
  storedRequest,
} from "@lanyard/core/elevation";
import { ELEVATIONS_PARTITION, functionArn } from "@lanyard/deployment";
import type { Records } from "./records.ts";
import { type Item, type Key, type Store, ttlAt } from "./table.ts";

export type Deployed = Store & { stage: string };

/** Its key is kept for changing it. */
export type StoredRequest = ElevationRequest & { key: Key };

type RequestItem = Item<object> & { answer?: string; endedBy?: string };

/** A scope of its own, since the jobs that it leaves must lie in its partition. */
export const elevateScope = (store: Deployed): string => functionArn(store, "elevate");

const ABSENT_ITEM = { text: "attribute_not_exists(#pk)" };

const keptUntil = ({ requestedAt, duration }: ElevationTerms) => ttlAt(requestedAt + duration + LISTED_FOR);

/** False when this call has been made before. */
export async function spendCall(store: Deployed, callDigest: string): Promise<boolean> {
  // If a reply is lost, the SDK's retry finds the item there. This tells that we wrote it.
  const ours = { text: "#writer = :writer", values: { ":writer": randomUUID() } };
  const change = { text: `SET #ttl = :ttl, ${ours.text}`, values: { ":ttl": ttlAt(store.now() + HOUR) } };
  const isUnspent = { text: `${ABSENT_ITEM.text} OR ${ours.text}`, values: ours.values };
  return Boolean(await store.table.update({ pk: elevateScope(store), sk: `call#${callDigest}` }, change, isUnspent));
}

/** An item that is no request is passed over. */
function requestsIn(items: RequestItem[]): StoredRequest[] {
  return items.flatMap(({ pk, sk, data, answer, endedBy }) => {
    const request = storedRequest.safeParse({ ...data, answer: answer && JSON.parse(answer), endedBy }).data;
    return request ? { ...request, key: { pk, sk } } : [];
  });
}

/** All of them, or one cluster's. */
export async function readElevationRequests(store: Deployed, cluster?: string): Promise<StoredRequest[]> {
  const [{ table }, pk] = [store, elevateScope(store)];
  const requests = requestsIn(
    (await (cluster ? table.ofSubject(pk, cluster) : table.list(pk, "request#"))) as RequestItem[],
  );
  return requests.filter((request) => request.cluster === (cluster ?? request.cluster));
}

/** A person's requests are numbered, so it is false when they have made one that is not among `earlier`. */
export async function saveElevationRequest(store: Deployed, terms: ElevationTerms, earlier: StoredRequest[]) {
  const number = Math.max(0, ...earlier.map(({ key }) => Number(key.sk.split("#").at(-1)))) + 1;
  const key = { pk: elevateScope(store), sk: `request#${personKeyOf(terms.person)}#${number}` };
  const values = { ":data": JSON.stringify(terms), ":subject": terms.cluster, ":ttl": keptUntil(terms) };
  const change = { text: "SET #data = :data, #subject = :subject, #ttl = :ttl", values };
  return Boolean(await store.table.update(key, change, ABSENT_ITEM));
}

/** False when it has been answered or ended already, so that of two answers at once only one counts. */
export async function saveElevationAnswer(
  { table }: Store,
  { key }: StoredRequest,
  answer: ElevationRequest["answer"],
) {
  const change = { text: "SET #answer = :answer", values: { ":answer": JSON.stringify(answer) } };
  const unanswered = "attribute_exists(#pk) AND attribute_not_exists(#answer) AND attribute_not_exists(#endedBy)";
  return Boolean(await table.update(key, change, { text: unanswered }));
}

/** The first to end it is the one named. */
export async function saveElevationEnd({ table }: Store, { key }: StoredRequest, by: string): Promise<void> {
  const change = { text: "SET #endedBy = :by", values: { ":by": by } };
  await table.update(key, change, { text: "attribute_exists(#pk) AND attribute_not_exists(#endedBy)" });
}

/** All of them, or one cluster's. */
export async function readElevations({ table }: Store, cluster?: string): Promise<Elevation[]> {
  return (await table.list<Elevation>(ELEVATIONS_PARTITION, cluster && `${cluster}#`)).map(({ data }) => data);
}

/** It is kept for as long as its request, and for as long as it may have left a binding behind. */
export function saveElevation(records: Records, job: string, elevation: Elevation): Promise<void> {
  const { cluster, id, leftBehind } = elevation;
  const ttl = leftBehind ? undefined : keptUntil(elevation) + DAY / SECOND;
  return records.put({ pk: ELEVATIONS_PARTITION, sk: `${cluster}#${id}`, subject: job, ttl, data: elevation });
}
