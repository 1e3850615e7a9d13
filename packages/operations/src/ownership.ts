/** `adopt` and `release`. Neither changes what anyone can do. */

import {
  formatTime,
  type PrincipalRef,
  parseClusterArn,
  parsePrincipalKey,
  principalKeyOfArn,
  type Reason,
  suggest,
  UserError,
} from "@lanyard/core";
import { admits, ownPart, statementsFor, statementsOf } from "@lanyard/core/documents";
import { type Claim, isLive, sidPrefix, type TrustRequest } from "@lanyard/core/plan";
import { firstEnd, formatWord, grantId } from "@lanyard/core/requests";
import { chunksOf, inParallel } from "@lanyard/engine/async";
import { readAccount, readPrincipal } from "@lanyard/engine/aws/iam";
import { openSite } from "@lanyard/engine/cluster/open";
import { prepare } from "@lanyard/engine/cluster/prepare";
import { subjectsOn } from "@lanyard/engine/cluster/review";
import { serve } from "@lanyard/engine/cluster/serve";
import type { Site } from "@lanyard/engine/cluster/site";
import { Estate } from "@lanyard/engine/declared/estate";
import { DECLARED } from "@lanyard/engine/declared/made";
import { declaredKinds, reconcileDeclared } from "@lanyard/engine/declared/reconcile";
import type { Adoption, Candidate } from "@lanyard/engine/pass/adoption";
import { letGo } from "@lanyard/engine/pass/handover";
import type { Kind } from "@lanyard/engine/pass/kind";
import type { Pass } from "@lanyard/engine/pass/pass";
import { tendTrust } from "@lanyard/engine/role/trust";
import { accountScope, type Runtime } from "@lanyard/engine/runtime";
import { SWEEP } from "@lanyard/engine/state/jobs";
import { scopeOfRole } from "@lanyard/engine/state/needs";
import { bySubject, claimsOf, recordsIn } from "@lanyard/engine/state/records";
import { type Connection, RUNTIME } from "./connection.ts";
import { withLease } from "./leased.ts";
import { evaluateRequests } from "./requests.ts";
import { openActiveCluster, resolveCluster, resolvePrincipals } from "./resolve.ts";
import { refuseOtherConfig } from "./sync.ts";

export interface OwnershipResult {
  done: Candidate[];
  refused: (Candidate & { why: string })[];
}

/** Someone else's mapping on the backend that Lanyard does not use here, which it therefore cannot take over. */
const IN_THE_WAY: Partial<Record<Reason, [kind: string, next: string]>> = {
  WouldShadowRow: ["row", "Run `lanyard migrate access-entries` first."],
  ShadowedByEntry: ["entry", "Set `backend: auto` first."],
};

async function runAdoption(pass: Pass, force: boolean, covers: Adoption["covers"], work: () => Promise<unknown>) {
  const adoption: Adoption = { force, covers, adopted: [], refused: [] };
  pass.adoption = adoption;
  await work();
  const result: OwnershipResult = { done: [], refused: adoption.refused };
  for (const one of adoption.adopted) {
    if (pass.latest(one.kind, one.key)?.applied) result.done.push(one);
    else result.refused.push({ ...one, why: "It could not be marked. See `lanyard status`." });
  }
  for (const { reason, principal: key, message } of pass.statuses) {
    const [kind, next] = IN_THE_WAY[reason] ?? [];
    if (
      !kind ||
      [...result.done, ...result.refused].some((one) => principalKeyOfArn(one.key) === principalKeyOfArn(key))
    )
      continue;
    result.refused.push({ kind, key, why: `${message} ${next}` });
  }
  return result;
}

/** With no subjects, everything that is asked for on the cluster and that someone else made. */
function adoptAccess(runtime: Runtime, scope: string, subjects: string[], force: boolean): Promise<OwnershipResult> {
  return withLease(runtime, scope, async (pass) => {
    const opened = await openSite(pass);
    if ("wait" in opened || !opened.site.enforce)
      throw new UserError("Lanyard adopts only on an active cluster with mode: enforce.");
    const { site } = opened;
    const records = await prepare(opened);
    const chosen = subjects.length > 0 ? subjects : await subjectsOn(site, records);
    const covers = (kind: string) => ["entry", "row", "association", "service-account"].includes(kind);
    return runAdoption(pass, force, covers, async () => {
      for (const chunk of chunksOf(chosen, 250)) await serve(site, chunk);
      for (const key of subjects) {
        const answers = pass.statuses.filter(({ principal }) => principalKeyOfArn(principal) === key);
        if (answers.some(({ state }) => ["granted", "conflict"].includes(state))) continue;
        const why = answers[0]?.message ?? "No tag or standing grant asks for anything here. Ask first, then adopt.";
        const arn = answers[0]?.principal ?? `arn:${runtime.partition}:iam::${key}`;
        pass.adoption?.refused.push({ kind: "access", key: arn, why });
      }
    });
  });
}

const isNamedIn = (names: string[], kind: string, key: string) =>
  names.length === 0 ||
  names.some((name) =>
    [key, `${kind}/${key}`].some(
      (form) => form.toLowerCase().replace(/\/(login|accesskey)$/, "") === name.toLowerCase(),
    ),
  );

function adoptIam(runtime: Runtime, names: string[], force: boolean): Promise<OwnershipResult> {
  if (runtime.config.iam?.mode !== "enforce") throw new UserError("Lanyard adopts IAM only with iam.mode: enforce.");
  return withLease(runtime, accountScope(runtime, runtime.account), async (pass) => {
    pass.wake({ name: SWEEP });
    const details = await readAccount(pass.aws.iam(runtime.account), true);
    const present: { kind: string; key: string }[] = [];
    const covers = (kind: string, key: string) => {
      present.push({ kind, key });
      return isNamedIn(names, kind, key);
    };
    const result = await runAdoption(pass, force, covers, () => reconcileDeclared(pass, details));
    for (const key of names.filter((name) => !present.some((one) => isNamedIn([name], one.kind, one.key))))
      result.refused.push({ kind: "IAM", key, why: "Nothing of this name is both declared and there already." });
    return result;
  });
}

async function releaseClaims(pass: Pass, kinds: object, claims: Claim[]): Promise<OwnershipResult> {
  const result: OwnershipResult = { done: [], refused: [] };
  for (const kind of Object.values(kinds) as Kind<unknown>[]) {
    const held = claimsOf(claims, kind.name);
    const stuck = await letGo(pass, kind, held);
    for (const { key } of held) {
      const why = stuck.get(key);
      if (why) result.refused.push({ kind: kind.name, key, why });
      else result.done.push({ kind: kind.name, key });
    }
  }
  return result;
}

/** Writes the statements again without Lanyard's Sid. They then count as someone else's, and Lanyard's own go. */
function releaseTrust(runtime: Runtime, subject: string, claims: Claim<TrustRequest>[]) {
  return withLease(runtime, scopeOfRole(runtime, subject), async (pass) => {
    const role = await readPrincipal(runtime, subject, pass.aws);
    if (typeof role === "string" || !role.trust) return;
    const own = ownPart(role.trust, sidPrefix(runtime.deployment));
    const needs = claims.map(({ spec }) => spec.need).filter((need) => admits(own, need));
    if (needs.length === 0) return;
    await tendTrust(pass, subject, {
      ...role,
      trust: { ...role.trust, Statement: [...statementsOf(role.trust), ...statementsFor(needs)] },
    });
    const [failure] = pass.raised;
    if (failure) throw new UserError(`${role.arn}: ${failure.message}`);
  });
}

/** Why handing these over would make for ever what was meant to end. */
async function whyNotReleasable(site: Site, subject: string, claims: Claim[]): Promise<string | undefined> {
  const held = claims.flatMap(({ grants }) => grants);
  const end = firstEnd(held);
  if (end) return `It ends at ${formatTime(end)}, and would then never end.`;
  const answers = await evaluateRequests(site, subject, await readPrincipal(site.pass.runtime, subject));
  const asked = new Set(answers.flatMap(({ id, grant }) => (grant ? id : [])));
  const revoked = held.find((grant) => !asked.has(grantId(grant)));
  return revoked && `${formatWord(revoked.word)} is no longer granted, and would never be removed.`;
}

/** With no subjects, everything that Lanyard has made for the cluster but its own way in. */
export function releaseAccess(runtime: Runtime, scope: string, subjects: string[], { onlyLasting = false } = {}) {
  return withLease(runtime, scope, async (pass) => {
    const site = await openActiveCluster(pass);
    const { ownEntry, ...kinds } = site.kinds;
    const chosen = [...bySubject(await runtime.table.list(scope, "claim#"))]
      .filter(([subject]) => subjects.length === 0 || subjects.includes(subject))
      .map(([subject, items]) => ({ subject, claims: recordsIn(items).claims.filter(isLive) }));
    const kept = await inParallel(chosen, async ({ subject, claims }) => {
      const why =
        onlyLasting &&
        parsePrincipalKey(subject) &&
        claims.length > 0 &&
        (await whyNotReleasable(site, subject, claims));
      return why ? claims.map(({ kind, key }) => ({ kind, key, why: `${why} --force hands it over anyway.` })) : [];
    });
    // What principals share, such as bindings, stays for as long as one of them does.
    const keepsAny = kept.flat().length > 0;
    const claims = chosen.flatMap(({ subject, claims }, index) =>
      kept[index]?.length || (keepsAny && !parsePrincipalKey(subject)) ? [] : claims,
    );
    const trusts = claimsOf<TrustRequest>(claims, kinds.trust.name);
    for (const subject of new Set(trusts.map((claim) => claim.subject))) {
      await releaseTrust(
        runtime,
        subject,
        trusts.filter((claim) => claim.subject === subject),
      );
    }
    pass.wake({ name: SWEEP });
    const { done, refused } = await releaseClaims(pass, kinds, claims);
    return { done, refused: [...kept.flat(), ...refused] };
  });
}

export function releaseIam(runtime: Runtime, names: string[]): Promise<OwnershipResult> {
  return withLease(runtime, accountScope(runtime, runtime.account), async (pass) => {
    const owned = (await pass.claims(DECLARED)).filter(isLive);
    const stray = names.find((name) => !owned.some(({ kind, key }) => isNamedIn([name], kind, key)));
    if (stray) {
      const choices = owned.map(({ kind, key }) => (stray.includes("/") ? `${kind}/${key}` : key));
      throw new UserError(`Lanyard owns no "${stray}". ${choices.length > 0 ? suggest(stray, choices) : ""}`.trim());
    }
    const claims = owned.filter(({ kind, key }) => isNamedIn(names, kind, key));
    const estate = new Estate(pass, await readAccount(pass.aws.iam(runtime.account), true));
    return releaseClaims(pass, declaredKinds(estate), claims);
  });
}

/** Declared IAM, or principals on one cluster. An empty list means all. */
export type Selection = { iam: string[] } | { cluster: string; principals: PrincipalRef[] };

async function resolveSelection(runtime: Runtime, cluster: string, principals: PrincipalRef[]) {
  const scope = await resolveCluster(runtime, cluster);
  const found = [];
  for (const ref of principals)
    found.push(...(await resolvePrincipals(runtime, ref, parseClusterArn(scope)?.account ?? "")));
  return { scope, subjects: [...new Set(found.map(([subject]) => subject))] };
}

export async function adopt({ [RUNTIME]: runtime }: Connection, selection: Selection, force = false) {
  await refuseOtherConfig(runtime);
  if ("iam" in selection) return adoptIam(runtime, selection.iam, force);
  const { scope, subjects } = await resolveSelection(runtime, selection.cluster, selection.principals);
  return adoptAccess(runtime, scope, subjects, force);
}

export async function release({ [RUNTIME]: runtime }: Connection, selection: Selection, force = false) {
  if ("iam" in selection) return releaseIam(runtime, selection.iam);
  const { scope, subjects } = await resolveSelection(runtime, selection.cluster, selection.principals);
  return releaseAccess(runtime, scope, subjects, { onlyLasting: !force });
}
