/** The bindings that give Lanyard's aws-auth groups their levels. Any number of rows share one. */

import { type LevelWord, pending } from "@lanyard/core";
import { AUTH_KEYS, isUnreadable, type Row, readableRows } from "@lanyard/core/documents";
import {
  type BindingSpec,
  bindingFor,
  bindingKey,
  type Claim,
  type Desired,
  isLive,
  shortName,
} from "@lanyard/core/plan";
import { inParallel } from "../async.ts";
import { converge } from "../pass/converge.ts";
import { retryAfter } from "../pass/outcome.ts";
import { claimsOf } from "../state/records.ts";
import { rowIsTaken } from "./shadowing.ts";
import type { Site } from "./site.ts";
import type { Want } from "./want.ts";

/** The job that prunes them, and the subject of their claims. */
export const BINDINGS = "binding";

/** If the namespace cannot be read, neither can the binding, and that says why. */
const takesBindings = ({ reads }: Site, namespace: string) =>
  reads.namespace(namespace).then(
    (found) => found !== undefined && !found.metadata.deletionTimestamp,
    () => true,
  );

/** Makes the bindings that these rows need. It never prunes: that takes a view of every row. */
export async function bindLevels(site: Site, wants: Want[], rows: Desired<unknown>[]): Promise<void> {
  const { pass, enforce } = site;
  const specFor = (word: LevelWord) => bindingFor(word, shortName(pass.runtime.deployment));
  const bySubject = new Map(wants.map((want) => [want.subject, want]));
  // A binding for a row that will not be written would be made by one sweep and pruned by the next.
  const writable = await inParallel(rows, async (row) => {
    const want = bySubject.get(row.subject);
    return want && (await rowIsTaken(site, want)) ? [] : [row];
  });
  const uses = writable
    .flat()
    .flatMap(({ subject, grants = [] }) =>
      grants.flatMap((grant) => ("level" in grant.word ? { subject, grant, spec: specFor(grant.word) } : [])),
    );
  const distinct = new Map(uses.map((use) => [bindingKey(use.spec), use]));
  const desired = await inParallel(distinct, async ([key, { subject, spec }]): Promise<Desired<BindingSpec>> => {
    const exists = !spec.namespace || (await takesBindings(site, spec.namespace));
    const waiting = exists ? undefined : pending("NamespaceMissing", `The namespace ${spec.namespace} does not exist.`);
    return { key, subject, spec, grants: [], waiting };
  });

  const outcomes = await converge(pass, site.kinds.binding, { desired, claims: [], enforce });
  const byKey = new Map(outcomes.map((outcome) => [outcome.step.key, outcome]));
  for (const { subject, grant, spec } of uses) {
    const { verdict, unchanged } = byKey.get(bindingKey(spec)) ?? {};
    if (!verdict) continue;
    bySubject.get(subject)?.block([grant], verdict, unchanged);
    if (enforce) retryAfter(pass, subject, verdict);
  }
}

/** Removes those whose group no row has, ours or anyone's. */
export async function pruneBindings(site: Site): Promise<void> {
  const { pass } = site;
  pass.cover(BINDINGS);
  const claims = claimsOf<BindingSpec>(await pass.claims(BINDINGS), BINDINGS);
  // A slow writer may have put a released one back. On entries, Lanyard may no longer be allowed to look.
  const mayExist = site.backend === "aws-auth" ? claims.length > 0 : claims.some(isLive);
  if (!mayExist || !site.enforce || !site.hasKubernetes) return;
  const auth = await site.reads.awsAuth().then(
    (document) => document.auth,
    () => undefined,
  );
  if (!auth || AUTH_KEYS.some((key) => isUnreadable(auth[key]))) return pass.retry(BINDINGS);

  const claimed = (await pass.runtime.table.list<Claim<Row>>(pass.scope, "claim#row#")).map(({ data }) => data);
  const rows = [...readableRows(auth), ...claimed.filter(isLive).map(({ spec }) => spec)];
  const inUse = new Set(rows.flatMap(({ groups }) => groups.map((group) => `Group/${group}`)));
  const unused = claims.filter(({ spec }) => !spec.subjects.some((subject) => inUse.has(subject)));
  await converge(pass, site.kinds.binding, { desired: [], claims: unused, enforce: true });
}
