/**
 * The index of principals. It only says where to look: a fresh read confirms every grant and revocation.
 * Pointers file each principal under the clusters that it may concern, so that one cluster reads only its own.
 */

import { type Principal, parsePrincipalKey, permissionSetOf, principalKeyOf, sameData } from "@lanyard/core";
import type { Lookup } from "@lanyard/core/policy";
import { type ClusterRequests, readPrincipalTags } from "@lanyard/core/requests";
import { inParallel, together } from "../async.ts";
import { enrolledAccounts, type Runtime } from "../runtime.ts";
import { type Item, type Key, ttlAt } from "./table.ts";

export interface Directory {
  /** Subjects whose own tags, group or permission set may concern this cluster. */
  candidates(asks: ClusterRequests): Promise<string[]>;
  lookUp(subjects: string[]): Promise<Map<string, Lookup>>;
}

/** Its fence is when the read began. `null` remembers a deletion, so that an older read cannot undo it. */
export interface Indexed extends Item<Principal | null> {
  /** It was last written by the account's sweep. */
  swept?: true;
}

const POINTERS = "pointers";
const DELETION_MEMORY = 86_400_000;

const partitionFor = (account: string) => `principals#${account}`;
const accountOf = (subject: string) => parsePrincipalKey(subject)?.account ?? "";
const homeKey = (subject: string): Key => ({ pk: partitionFor(accountOf(subject)), sk: subject });

function bucketsOf(principal: Principal): string[] {
  const targets = readPrincipalTags(principal.tags).flatMap(({ target }) =>
    target ? `${target.account ?? principal.account}:${target.name ?? "*"}` : [],
  );
  const isMember = principal.groups.length > 0 || permissionSetOf(principal) !== undefined;
  return [...new Set([...targets, ...(isMember ? [`members:${principal.account}`] : [])])];
}

function bucketsFor({ cluster, collective }: ClusterRequests): string[] {
  const members = collective.map(({ source }) => `members:${source.via?.account ?? cluster.account}`);
  return [...new Set([`${cluster.account}:${cluster.name}`, `${cluster.account}:*`, ...members])];
}

const pointersOf = (principal: Principal | null | undefined) =>
  principal ? bucketsOf(principal).map((bucket) => `${bucket}#${principalKeyOf(principal)}`) : [];

function lookUpIn(runtime: Runtime, subjects: string[], found: Map<string, Principal | null>): Map<string, Lookup> {
  const enrolled = enrolledAccounts(runtime);
  return new Map(
    subjects.map((subject) => [
      subject,
      enrolled.includes(accountOf(subject)) ? (found.get(subject) ?? "missing") : "unenrolled",
    ]),
  );
}

export function directoryOf(runtime: Runtime): Directory {
  const { table } = runtime;
  return (
    runtime.directory ?? {
      async candidates(asks) {
        const lists = await inParallel(bucketsFor(asks), (bucket) => table.list<string>(POINTERS, `${bucket}#`));
        return lists.flat().map(({ data }) => data);
      },
      async lookUp(subjects) {
        const items = await table.getMany<Principal | null>([...new Set(subjects)].map(homeKey));
        return lookUpIn(runtime, subjects, new Map(items.map(({ sk, data }) => [sk, data])));
      },
    }
  );
}

export function directoryFrom(runtime: Runtime, principals: Principal[]): Directory {
  const found = new Map(principals.map((principal) => [principalKeyOf(principal), principal]));
  const buckets = new Map<string, string[]>();
  for (const [subject, principal] of found) {
    for (const bucket of bucketsOf(principal)) buckets.get(bucket)?.push(subject) ?? buckets.set(bucket, [subject]);
  }
  return {
    candidates: async (asks) => bucketsFor(asks).flatMap((bucket) => buckets.get(bucket) ?? []),
    lookUp: async (subjects) => lookUpIn(runtime, subjects, found),
  };
}

export const indexedAs = ({ table }: Runtime, subject: string): Promise<Indexed | undefined> =>
  table.get(homeKey(subject));

export const indexedIn = ({ table }: Runtime, account: string): Promise<Indexed[]> => table.list(partitionFor(account));

function saveHome({ table }: Runtime, subject: string, data: Principal | null, readAt: number, swept?: true) {
  const ttl = data ? undefined : ttlAt(readAt + DELETION_MEMORY);
  const item: Indexed = { ...homeKey(subject), data, fence: readAt, ttl, swept };
  return table.put(item);
}

async function addPointers({ table }: Runtime, keys: string[], readAt: number) {
  await inParallel(keys, (sk) => {
    const data = sk.slice(sk.indexOf("#") + 1);
    return table.put({ pk: POINTERS, sk, subject: accountOf(data), data, fence: readAt });
  });
}

/** Pointers are only added here. One too many costs a look-up, and the sweep clears it. */
export async function indexPrincipal(runtime: Runtime, subject: string, principal: Principal | null, readAt: number) {
  await together([addPointers(runtime, pointersOf(principal), readAt), saveHome(runtime, subject, principal, readAt)]);
}

/** Writes only what differs, and nothing that was read later than `readAt`. */
export async function indexAccount(runtime: Runtime, account: string, principals: Principal[], readAt: number) {
  const { table } = runtime;
  const wanted = new Set(principals.flatMap(pointersOf));
  const [filed, homes] = await together([table.ofSubject(POINTERS, account), indexedIn(runtime, account)]);
  const pointers = new Set(filed.map(({ sk }) => sk));
  await addPointers(
    runtime,
    [...wanted].filter((sk) => !pointers.has(sk)),
    readAt,
  );

  const before = new Map(homes.map(({ sk, data }) => [sk, data]));
  const now = new Map(principals.map((principal) => [principalKeyOf(principal), principal]));
  await inParallel(new Set([...before.keys(), ...now.keys()]), async (subject) => {
    const principal = now.get(subject) ?? null;
    if (!sameData(before.get(subject), principal)) await saveHome(runtime, subject, principal, readAt, true);
  });
  await inParallel(pointers, async (sk) => wanted.has(sk) || table.delete({ pk: POINTERS, sk }, readAt - 1));
}
