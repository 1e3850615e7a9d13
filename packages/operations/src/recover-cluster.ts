/** One cluster's claims, rebuilt from its marks. */

import { type Principal, parsePrincipalKey, principalKeyOfArn, type Reason, type Word } from "@lanyard/core";
import type { GrantOptions } from "@lanyard/core/config";
import { admits, needsIn, ownPart, statementsOf } from "@lanyard/core/documents";
import {
  type Claim,
  entryWords,
  isLive,
  type Mark,
  rowWords,
  sidPrefix,
  type TrustRequest,
  trustRequestFor,
  workloadsIn,
} from "@lanyard/core/plan";
import { type Grant, recoveredGrants, requestedGrants } from "@lanyard/core/requests";
import { inParallel } from "@lanyard/engine/async";
import { BINDINGS } from "@lanyard/engine/cluster/bindings";
import { PROVIDERS, providerIn } from "@lanyard/engine/cluster/oidc";
import { openSite, saveRecord } from "@lanyard/engine/cluster/open";
import { OWN_ENTRY } from "@lanyard/engine/cluster/reach";
import { CLUSTER, type Site } from "@lanyard/engine/cluster/site";
import { explain } from "@lanyard/engine/errors";
import { splitObjectKey } from "@lanyard/engine/kinds/objects";
import { trustKey } from "@lanyard/engine/kinds/trust";
import { type Rebuilt, reclaim } from "@lanyard/engine/pass/handover";
import type { Kind } from "@lanyard/engine/pass/kind";
import type { Pass } from "@lanyard/engine/pass/pass";
import type { Runtime } from "@lanyard/engine/runtime";
import { needKey } from "@lanyard/engine/state/needs";
import { claimsOf, recordsIn } from "@lanyard/engine/state/records";

/** IAM's roles and users by subject, in the accounts that could be read. */
export type Principals = Map<string, Principal>;

const SHUT_OUT: Reason[] = ["KubernetesRefused", "KubernetesUnreachable"];

const workloadWord = (kind: "pod" | "irsa", key: string) => {
  const { namespace = "", name: serviceAccount } = splitObjectKey(key);
  return { kind, namespace, serviceAccount };
};

export const ownTrust = ({ deployment }: Runtime, role: Principal) => ownPart(role.trust, sidPrefix(deployment));

async function restoreTrustNeed({ pass }: Site, holder: Rebuilt, ask: TrustRequest) {
  const { subject, principal, grants } = holder;
  const key = trustKey(subject, ask.need);
  const place = needKey(pass.runtime, subject, pass.scope, key);
  if (await pass.runtime.table.get(place)) return;
  // As `check`, which keeps a statement that is there and adds none, until a pass has read the rules.
  const spec = { ...ask, check: true };
  await pass.saveClaim({ kind: "trust", key, subject, principal, grants, spec, applied: spec });
  await pass.put({ ...place, subject, data: { ...spec, mark: pass.markFor("trust", key, holder) } });
}

/** Files again each need that a role's trust policy serves, or the role's scope would drop its statement. */
async function recoverTrust(site: Site, principals: Principals) {
  const { pass, kinds } = site;
  const refile = (holder: Rebuilt, role: { arn: string; account: string }, grants: Grant[]) =>
    (["pod", "irsa"] as const)
      .flatMap((kind) => workloadsIn(grants, kind))
      .map((workload) => ({
        holder: { ...holder, grants: workload.grants },
        ask: trustRequestFor(pass.scope, role.arn, workload, providerIn(site, role.account)),
      }));

  // From the table, so that a run which was cut short is finished by the next.
  const held = recordsIn(await pass.runtime.table.list(pass.scope)).claims.filter(isLive);
  const claimed = [kinds.association, kinds.serviceAccount]
    .flatMap(({ name }) => claimsOf<{ role: string }>(held, name))
    .flatMap(({ subject, principal, grants, spec }) =>
      refile(
        { subject, principal, grants },
        { arn: spec.role, account: parsePrincipalKey(subject)?.account ?? "" },
        grants,
      ),
    );
  await inParallel(claimed, ({ holder, ask }) => restoreTrustNeed(site, holder, ask));

  // Where someone else's annotation does the job, the statement is all that Lanyard made.
  const asked = [...principals].flatMap(([subject, role]) => {
    const own = ownTrust(pass.runtime, role);
    if (statementsOf(own).length === 0) return [];
    const asks = site.asks.for(role);
    const words = needsIn(own, pass.scope, providerIn(site, role.account)).map(
      ({ kind, namespace, serviceAccount }) => ({ kind, namespace, serviceAccount }),
    );
    // A statement without session tags names no service account, so only what is asked can account for it.
    const grants = [...asks.flatMap(requestedGrants), ...recoveredGrants({ words }, asks)];
    const holder = { subject, principal: { arn: role.arn, id: role.id }, grants };
    return refile(holder, role, grants).filter(({ ask }) => admits(own, ask.need));
  });
  await inParallel(asked, ({ holder, ask }) => restoreTrustNeed(site, holder, ask));
}

/** Gives each claim as it is made, so that those before a failure count. `accounts` are those that could be read. */
export async function* recoverCluster(pass: Pass, principals: Principals, accounts: string[]): AsyncGenerator<Claim> {
  const opened = await openSite(pass);
  if ("wait" in opened) return;
  // Functions that ran without the claims reviewed the cluster as if nothing were held.
  await saveRecord(opened, { fingerprint: opened.stored?.fingerprint && "recovered" });
  const { site } = opened;
  const { kinds } = site;

  function rebuildClaim(arn: string, mark: Mark | undefined, words: Word[], options: GrantOptions) {
    const subject = principalKeyOfArn(arn);
    if (!subject) return undefined;
    const id = mark?.principalId;
    const found = principals.get(subject)?.id === id ? principals.get(subject) : undefined;
    const asks = found ? site.asks.for(found) : site.asks.naming(subject);
    const grants = recoveredGrants({ words, until: mark?.until, options }, asks);
    return { subject, principal: { arn: found?.arn ?? arn, id }, grants };
  }
  const arnOfId = (id?: string) => [...principals.values()].find((one) => one.id === id)?.arn ?? "";
  const under = (subject: string) => () => ({ subject, grants: [] });
  const all = async <Spec>(kind: Kind<Spec>, rebuild: Parameters<typeof reclaim<Spec>>[3]) =>
    reclaim(pass, kind, (await kind.keys?.()) ?? [], rebuild);

  const entries = await kinds.entry.keys();
  yield* await reclaim(pass, kinds.entry, entries, (key, { spec, mark }) =>
    rebuildClaim(key, mark, entryWords(spec).words, { username: spec.username }),
  );
  yield* await reclaim(pass, kinds.ownEntry, entries, (arn, { mark }) => ({
    subject: OWN_ENTRY,
    principal: { arn, id: mark?.principalId },
    grants: [],
  }));
  yield* await all(kinds.association, (key, { spec, mark }) =>
    rebuildClaim(spec.role, mark, [workloadWord("pod", key)], {
      targetRole: spec.targetRole,
      sessionPolicy: spec.policy,
      disableSessionTags: !spec.sessionTags,
    }),
  );
  yield* await all(kinds.addon, under(CLUSTER));
  const providers = site.cluster.issuer ? accounts.map((account) => providerIn(site, account)) : [];
  yield* await reclaim(pass, kinds.provider, providers, under(PROVIDERS));

  try {
    if (!site.hasKubernetes) return;
    yield* await all(kinds.row, (_key, { spec, mark }) =>
      rebuildClaim(spec.arn, mark, rowWords(spec), { username: spec.username }),
    );
    yield* await all(kinds.binding, under(BINDINGS));
    yield* await all(kinds.serviceAccount, (key, { spec, mark }) =>
      rebuildClaim(spec.role ?? arnOfId(mark?.principalId), mark, [workloadWord("irsa", key)], {}),
    );
    yield* await all(kinds.configMap, under(CLUSTER));
    if (pass.runtime.config.iam) yield* await all(kinds.secret, under(CLUSTER));
  } catch (error) {
    // A cluster that has left the file may hold grants that must still expire. Most others never let Lanyard in.
    if (site.settings || !SHUT_OUT.includes(explain(error).reason)) throw error;
  } finally {
    await recoverTrust(site, principals);
  }
}
