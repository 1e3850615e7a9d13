/** `adopt` and `release`. Neither changes what anyone can do. */

import {
  formatTime,
  isFailure,
  type PrincipalRef,
  parseClusterArn,
  parsePrincipalKey,
  principalKeyOf,
  principalKeyOfArn,
  type Reason,
  suggest,
  UserError,
} from "@lanyard/core";
import { type Claim, claimsOfKind, isLive, sortedSet } from "@lanyard/core/plan";
import { firstEnd, formatWord, grantId } from "@lanyard/core/requests";
import {
  type AdoptedResource,
  type Adoption,
  accountScope,
  type ClusterContext,
  chunksOf,
  collecting,
  DECLARED,
  inParallel,
  type Kind,
  listKinds,
  OWN_ENTRY,
  openActiveCluster,
  openCluster,
  type Pass,
  principalKeysOn,
  type Runtime,
  readAccount,
  readDeclaredKinds,
  readPrincipal,
  readScopeRecords,
  reconcileClusterWide,
  reconcileDeclared,
  reconcilePrincipals,
  releaseResources,
  requestsOn,
  runCommandPass,
  type ScopeRecords,
  SWEEP,
  withPass,
} from "@lanyard/engine";
import { adoptNamespaces } from "./adopt-namespaces.ts";
import { type Connection, RUNTIME } from "./connection.ts";
import { listPrincipals } from "./principals.ts";
import { evaluateRequests } from "./requests.ts";
import { resolveCluster, resolvePrincipals } from "./resolve.ts";
import { refuseOtherConfig } from "./sync.ts";

export interface OwnershipResult {
  done: AdoptedResource[];
  refused: (AdoptedResource & { why: string })[];
}

/** Someone else's mapping on the backend that Lanyard does not use here, which it therefore cannot take over. */
const IN_THE_WAY: Partial<Record<Reason, [kind: string, next: string]>> = {
  WouldShadowRow: ["row", "Run `lanyard migrate access-entries` first."],
  ShadowedByEntry: ["entry", "Set `backend: auto` first."],
};

/** What adopting is meant to end, and what keeps Lanyard from seeing whether there is anything to adopt. */
const isLeftUndone = (reason: Reason) =>
  ["NotOwned", "MarkMissing", "Unclaimed", "AwsAuthUnreadable"].includes(reason) || isFailure(reason);

/** The index knows only what a pass has seen, and a tag may be newer than that. */
async function principalKeysAsking(context: ClusterContext, records: ScopeRecords): Promise<string[]> {
  const { runtime } = context.pass;
  const requests = requestsOn(runtime, context.record);
  const asking = (await listPrincipals(runtime)).filter((principal) => requests.for(principal).length > 0);
  return sortedSet([...(await principalKeysOn(context, records)), ...asking.map(principalKeyOf)]);
}

/** Runs `work` on a pass that adopts, and tells what came of it. */
async function runAdoption(
  pass: Pass,
  options: Pick<Adoption, "force" | "includes">,
  work: (adopting: Pass) => Promise<unknown>,
) {
  const adoption: Adoption = { ...options, adopted: [], refused: [] };
  await work({ ...pass, adoption });
  const result: OwnershipResult = { done: [], refused: adoption.refused };
  for (const one of adoption.adopted) {
    if (pass.records.savedClaim(one.kind, one.key)?.applied) result.done.push(one);
    else result.refused.push({ ...one, why: "It could not be marked. See `lanyard status`." });
  }
  return result;
}

/** With no principals, everything that is asked for on the cluster and that someone else made. */
async function adoptAccess(base: Runtime, scope: string, principalKeys: string[], force: boolean) {
  const { runtime, statuses } = collecting(base);
  const result = await runCommandPass(runtime, scope, async (pass) => {
    const context = await openCluster(pass);
    if ("wait" in context || !context.cluster.enforce)
      throw new UserError("Lanyard adopts only on an active cluster with mode: enforce.");
    const records = await reconcileClusterWide(context);
    const chosen = principalKeys.length > 0 ? principalKeys : await principalKeysAsking(context, records);
    return runAdoption(pass, { force, includes: () => true }, async (adopting) => {
      for (const chunk of chunksOf(chosen, 250)) await reconcilePrincipals(withPass(context, adopting), chunk);
    });
  });
  for (const key of principalKeys) {
    const answers = statuses.filter(({ principal }) => principalKeyOfArn(principal) === key);
    if (answers.some(({ state }) => ["granted", "conflict"].includes(state))) continue;
    const why = answers[0]?.message ?? "No tag or standing grant asks for anything here. Ask first, then adopt.";
    result.refused.push({ kind: "access", key: answers[0]?.principal ?? `arn:${runtime.partition}:iam::${key}`, why });
  }
  for (const { reason, principal: key, kind: asked, word, message } of statuses) {
    const [kind, next] = IN_THE_WAY[reason] ?? (isLeftUndone(reason) ? ["access"] : []);
    const isWorkload = asked === "pod" || asked === "irsa";
    const isListed = [...result.done, ...result.refused].some((one) =>
      isWorkload && one.kind !== "access" ? one.key === word : principalKeyOfArn(one.key) === principalKeyOfArn(key),
    );
    if (kind && !isListed) result.refused.push({ kind, key, why: next ? `${message} ${next}` : message });
  }
  return result;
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
  return runCommandPass(runtime, accountScope(runtime, runtime.account), async (pass) => {
    pass.requeue.add({ name: SWEEP });
    const details = await readAccount(pass.aws.iam(runtime.account), true);
    const present: { kind: string; key: string }[] = [];
    const includes = (kind: string, key: string) => {
      present.push({ kind, key });
      return isNamedIn(names, kind, key);
    };
    const result = await runAdoption(pass, { force, includes }, (adopting) => reconcileDeclared(adopting, details));
    for (const key of names.filter((name) => !present.some((one) => isNamedIn([name], one.kind, one.key))))
      result.refused.push({ kind: "IAM", key, why: "Nothing of this name is both declared and there already." });
    return result;
  });
}

async function releaseClaims(pass: Pass, kinds: Kind<unknown>[], claims: Claim[]): Promise<OwnershipResult> {
  const result: OwnershipResult = { done: [], refused: [] };
  for (const kind of kinds) {
    const held = claimsOfKind(claims, kind.name);
    const stuck = await releaseResources(pass, kind, held);
    for (const { key } of held) {
      const why = stuck.get(key);
      if (why) result.refused.push({ kind: kind.name, key, why });
      else result.done.push({ kind: kind.name, key });
    }
  }
  return result;
}

/** Why handing these over would make for ever what was meant to end. */
async function whyNotReleasable(
  context: ClusterContext,
  principalKey: string,
  claims: Claim[],
): Promise<string | undefined> {
  const held = claims.flatMap(({ grants }) => grants);
  const end = firstEnd(held);
  if (end) return `It ends at ${formatTime(end)}, and would then never end.`;
  const answers = await evaluateRequests(
    context,
    principalKey,
    await readPrincipal(context.pass.runtime, principalKey),
  );
  const asked = new Set(answers.flatMap(({ id, grant }) => (grant ? id : [])));
  const revoked = held.find((grant) => !asked.has(grantId(grant)));
  return revoked && `${formatWord(revoked.word)} is no longer granted, and would never be removed.`;
}

/** With no principals, everything that Lanyard has made for the cluster but its own way in. */
export function releaseAccess(runtime: Runtime, scope: string, principalKeys: string[], { onlyLasting = false } = {}) {
  return runCommandPass(runtime, scope, async (pass) => {
    const context = await openActiveCluster(pass);
    const chosen = [...(await readScopeRecords(runtime, scope, "claim"))]
      .filter(([job]) => (principalKeys.length > 0 ? principalKeys.includes(job) : job !== OWN_ENTRY))
      .map(([job, { claims }]) => ({ job, claims: claims.filter(isLive) }));
    const kept = await inParallel(chosen, async ({ job, claims }) => {
      const why =
        onlyLasting && parsePrincipalKey(job) && claims.length > 0 && (await whyNotReleasable(context, job, claims));
      return why ? claims.map(({ kind, key }) => ({ kind, key, why: `${why} --force hands it over anyway.` })) : [];
    });
    // What principals share, such as bindings, stays for as long as one of them does.
    const keepsAny = kept.flat().length > 0;
    const claims = chosen.flatMap(({ job, claims }, index) =>
      kept[index]?.length || (keepsAny && !parsePrincipalKey(job)) ? [] : claims,
    );
    const kinds = listKinds(context.kinds);
    for (const kind of kinds) await kind.beforeRelease?.(claimsOfKind(claims, kind.name));
    pass.requeue.add({ name: SWEEP });
    const { done, refused } = await releaseClaims(context.pass, kinds, claims);
    return { done, refused: [...kept.flat(), ...refused] };
  });
}

export function releaseIam(runtime: Runtime, names: string[]): Promise<OwnershipResult> {
  return runCommandPass(runtime, accountScope(runtime, runtime.account), async (pass) => {
    const owned = (await pass.records.claimsOf(DECLARED)).filter(isLive);
    const stray = names.find((name) => !owned.some(({ kind, key }) => isNamedIn([name], kind, key)));
    if (stray) {
      const choices = owned.map(({ kind, key }) => (stray.includes("/") ? `${kind}/${key}` : key));
      throw new UserError(`Lanyard owns no "${stray}". ${choices.length > 0 ? suggest(stray, choices) : ""}`.trim());
    }
    const claims = owned.filter(({ kind, key }) => isNamedIn(names, kind, key));
    pass.requeue.add({ name: SWEEP });
    return releaseClaims(pass, await readDeclaredKinds(pass), claims);
  });
}

/** Declared IAM, or principals on one cluster. An empty list means all. */
export type Selection = { iam: string[] } | { cluster: string; principals: PrincipalRef[] };

async function resolveSelection(runtime: Runtime, cluster: string, principals: PrincipalRef[]) {
  const scope = await resolveCluster(runtime, cluster);
  const found = [];
  for (const ref of principals)
    found.push(...(await resolvePrincipals(runtime, ref, parseClusterArn(scope)?.account ?? "")));
  return { scope, principalKeys: [...new Set(found.map(([principalKey]) => principalKey))] };
}

/** What aws-iam-operator made for a cluster's namespaces. */
type NamespaceSelection = { cluster: string; namespaces: string[] };

export async function adopt(
  { [RUNTIME]: runtime }: Connection,
  selection: Selection | NamespaceSelection,
  force = false,
): Promise<OwnershipResult> {
  await refuseOtherConfig(runtime);
  if ("namespaces" in selection) return adoptNamespaces(runtime, selection.cluster, selection.namespaces, force);
  if ("iam" in selection) return adoptIam(runtime, selection.iam, force);
  const { scope, principalKeys } = await resolveSelection(runtime, selection.cluster, selection.principals);
  return adoptAccess(runtime, scope, principalKeys, force);
}

export async function release({ [RUNTIME]: runtime }: Connection, selection: Selection, force = false) {
  if ("iam" in selection) return releaseIam(runtime, selection.iam);
  const { scope, principalKeys } = await resolveSelection(runtime, selection.cluster, selection.principals);
  return releaseAccess(runtime, scope, principalKeys, { onlyLasting: !force });
}
