/** Pod Identity and IRSA. The service account is reserved first, so that a role which loses it gets no trust. */

import { conflict, pending, type Verdict } from "@lanyard/core";
import {
  type AssociationSpec,
  associationFor,
  type TrustRequest,
  trustRequestFor,
  type Workload,
  workloadsIn,
} from "@lanyard/core/plan";
import { type Grant, grantId } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import { trustKey } from "../kinds/trust.ts";
import { converge } from "../pass/converge.ts";
import { type Outcome, retryAfter } from "../pass/outcome.ts";
import { scopeOfRole, TRUST } from "../state/needs.ts";
import { statusKey } from "../state/records.ts";
import { providerIn, secureProvider } from "./oidc.ts";
import { checkAgent, checkPods } from "./pod-checks.ts";
import type { Site } from "./site.ts";
import { claimsIn, noteOutcomes, type Want } from "./want.ts";
import { associationGap, holds, rivalGap, serviceAccountGap, trustGap } from "./workload-gaps.ts";

export interface Use {
  want: Want;
  workload: Workload;
  ask: TrustRequest;
  /** Why a pod would not work yet, whatever is written. */
  waiting?: Verdict;
  /** A trust statement would name a provider that may not exist. */
  lacksProvider?: boolean;
  outcome?: Outcome<unknown>;
}

async function usesOf(site: Site, wants: Want[], kind: "pod" | "irsa"): Promise<Use[]> {
  const asked = wants.flatMap((want) => workloadsIn(want.grants, kind).map((workload) => ({ want, workload })));
  const uses = await inParallel(asked, async ({ want, workload }) => {
    const rival = await rivalGap(site, want, workload);
    if (rival) return void want.block(workload.grants, rival);
    const ask = trustRequestFor(
      site.cluster.arn,
      want.principal.arn,
      workload,
      providerIn(site, want.principal.account),
    );
    return { want, workload, ask, waiting: await trustGap(site, want, ask) };
  });
  return uses.flatMap((use) => use ?? []);
}

const isTrusted = ({ kinds }: Site, { want, ask }: Use) => holds(want, kinds.trust, trustKey(want.subject, ask.need));

const desireOf = <Spec>({ want, workload, waiting }: Use, spec: Spec) =>
  want.desire(workload.key, spec, workload.grants, waiting);

const TRUST_WITHHELD = pending("ObserveMode", "Lanyard would add the trust statement.");

function attach<Spec>({ enforce }: Site, wants: Want[], uses: Use[], outcomes: Outcome<Spec>[]) {
  for (const outcome of outcomes)
    if (!enforce && outcome.desired && outcome.verdict?.reason === "AwaitingTrust") outcome.verdict = TRUST_WITHHELD;
  noteOutcomes(wants, outcomes);
  const byUse = new Map(outcomes.map((outcome) => [`${outcome.desired?.subject} ${outcome.step.key}`, outcome]));
  for (const use of uses) use.outcome = byUse.get(`${use.want.subject} ${use.workload.key}`);
}

/** It goes by the answers too, since the pass that made the association may have crashed. */
async function hasJustArrived({ pass }: Site, { want: { subject }, workload, outcome }: Use): Promise<boolean> {
  if (!outcome || outcome.verdict) return false;
  const { statuses } = await pass.stored(subject);
  const isAnswered = (grant: Grant) => statuses.get(statusKey(subject, grantId(grant)))?.state === "granted";
  return outcome.step.action === "create" || !workload.grants.every(isAnswered);
}

async function associate(site: Site, wants: Want[]): Promise<Use[]> {
  const kind = site.kinds.association;
  const uses = await usesOf(site, wants, "pod");
  const desired = uses.map((use) => desireOf(use, associationFor(use.want.principal.arn, use.workload)));
  const outcomes = await converge(site.pass, kind, {
    desired,
    claims: claimsIn<AssociationSpec>(wants, kind),
    enforce: site.enforce,
  });
  for (const outcome of outcomes) {
    const { observed } = outcome.step;
    const owner = observed.state === "present" && outcome.verdict && observed.spec.owner;
    if (owner) outcome.verdict = conflict("OwnedByAddon", `The add-on ${owner} owns this association.`);
  }
  attach(site, wants, uses, outcomes);
  const arrivals = site.pass.dry ? [] : await inParallel(uses, (use) => hasJustArrived(site, use));
  if (arrivals.includes(true)) await checkAgent(site);
  return uses;
}

async function annotate(site: Site, wants: Want[]): Promise<Use[]> {
  const kind = site.kinds.serviceAccount;
  const providers = new Map<string, Promise<Verdict | undefined>>();
  const kept = await inParallel(await usesOf(site, wants, "irsa"), async (use): Promise<Use[]> => {
    const { want, workload } = use;
    const association = await associationGap(site, want, workload);
    // A role that has the service account already keeps it: its running pods depend on the trust.
    if (association && !isTrusted(site, use) && !holds(want, kind, workload.key)) {
      want.block(workload.grants, association);
      if (site.enforce) retryAfter(site.pass, want.subject, association);
      return [];
    }
    const { account } = want.principal;
    if (!providers.has(account)) providers.set(account, secureProvider(site, account, want.subject));
    const provider = await providers.get(account);
    const overridden = association?.state === "conflict" ? association : undefined;
    const waiting = overridden ?? provider ?? (await serviceAccountGap(site, workload)) ?? use.waiting;
    return [{ ...use, waiting, lacksProvider: provider && provider.reason !== "ObserveMode" }];
  });
  const uses = kept.flat();
  const desired = uses.map((use) => desireOf(use, { role: use.want.principal.arn }));
  const outcomes = await converge(site.pass, kind, { desired, claims: claimsIn(wants, kind), enforce: site.enforce });
  attach(site, wants, uses, outcomes);
  return uses;
}

/** Whether the role holds the service account, and so should trust it. */
function deservesTrust(site: Site, use: Use): boolean {
  const { outcome, lacksProvider } = use;
  const why = outcome?.step.action === "leave" && outcome.step.why;
  if (why === "NotOwned" || why === "Unclaimed" || why === "Incumbent") return false;
  const uncertain = why === "Unknown" || why === "MarkMissing" || lacksProvider;
  return !uncertain || isTrusted(site, use);
}

export async function provideWorkloads(site: Site, wants: Want[]): Promise<void> {
  const { pass, enforce } = site;
  const uses = [...(await associate(site, wants)), ...(await annotate(site, wants))];
  const trusted = uses.filter((use) => deservesTrust(site, use));
  const desired = trusted.map(({ want, ask, workload }) =>
    want.desire(trustKey(want.subject, ask.need), ask, workload.grants),
  );
  const claims = claimsIn<TrustRequest>(wants, site.kinds.trust);
  const outcomes = await converge(pass, site.kinds.trust, { desired, claims, enforce });
  if (enforce) noteOutcomes(wants, outcomes);

  for (const { want, waiting } of enforce ? uses.filter((use) => use.outcome?.verdict === use.waiting) : []) {
    // Changes to a trust policy come as events; nothing tells of a new service account.
    if (waiting && waiting.reason !== "TrustMissing" && waiting.reason !== "Fight")
      retryAfter(pass, want.subject, waiting);
    if (waiting?.reason === "AwaitingTrust") pass.wake({ scope: scopeOfRole(pass.runtime, want.subject), name: TRUST });
  }
  await inParallel(uses, (use) => checkPods(site, use, uses));
}
