/** What would keep a new pod from getting its role, whatever Lanyard writes in the cluster. */

import { conflict, pending, type Verdict } from "@lanyard/core";
import { AUDIENCE, admits, describeNeed, isDenied, statementsFor } from "@lanyard/core/documents";
import { fightEnds, fightWindow, isLive, type TrustRequest, type Workload } from "@lanyard/core/plan";
import { AUDIENCE_ANNOTATION } from "../kinds/service-account.ts";
import { queueBehind } from "../pass/claims.ts";
import { observe } from "../pass/converge.ts";
import { liveClaim, settlesAt, trustClaimOf, unclaimedTrust } from "../state/needs.ts";
import type { Site } from "./site.ts";
import type { Want } from "./want.ts";

/** Whether this very role, and not an earlier one of its name, has a claim on a key. */
export const holds = ({ claims, principal }: Want, kind: { name: string }, key: string): boolean =>
  claims.some(
    (claim) => claim.kind === kind.name && claim.key === key && isLive(claim) && claim.principal?.id === principal.id,
  );

export async function trustGap(
  { pass }: Site,
  want: Want,
  { need, check }: TrustRequest,
): Promise<Verdict | undefined> {
  const { trust } = want.principal;
  if (admits(trust, need)) return undefined;
  if (isDenied(trust, need)) {
    return conflict("TrustDenied", "A Deny statement in the role's trust policy applies to this pod.");
  }
  if (check) {
    const statement = JSON.stringify(statementsFor([need])[0]);
    return pending("TrustMissing", `The trust policy needs this statement: ${statement}`);
  }
  const claim = await trustClaimOf(pass.runtime, want.subject);
  const unclaimed = unclaimedTrust(pass.runtime, want.principal, claim);
  if (unclaimed) return unclaimed;
  const refusal = claim?.spec.refused[describeNeed(need)];
  if (refusal) return conflict("TrustPolicyFull", refusal);
  const fighting = fightEnds(claim, pass.now, fightWindow(pass.runtime.config.sweep.every));
  if (fighting && claim?.applied?.needs.includes(describeNeed(need))) {
    return pending("Fight", "Another tool keeps changing the trust policy, so Lanyard has backed off for now.");
  }
  if (claim?.spec.failure) return claim.spec.failure;
  // The job's backoff may have grown long while it waited for something else.
  if (claim?.spec.needs.includes(describeNeed(need))) pass.alarm(want.subject, settlesAt(claim.spec));
  return pending("AwaitingTrust", "The trust statement is not in place yet.");
}

/** Another role has the service account by the other mechanism. This one is woken when that ends. */
export async function rivalGap(site: Site, want: Want, { key, word }: Workload): Promise<Verdict | undefined> {
  const { association, serviceAccount } = site.kinds;
  const [own, other] = word.kind === "pod" ? [association, serviceAccount] : [serviceAccount, association];
  const rival = holds(want, own, key) ? undefined : await liveClaim(site.pass, other.name, key);
  if (!rival || rival.subject === want.subject) return undefined;
  if (site.enforce) await queueBehind(site.pass, rival, want.subject);
  const mechanism = word.kind === "pod" ? "IRSA" : "Pod Identity";
  return conflict("Incumbent", `${rival.principal?.arn} already has ${key}, by ${mechanism}.`);
}

/** An association that gives the service account's pods another role than its annotation would. */
export async function associationGap(site: Site, want: Want, { key }: Workload): Promise<Verdict | undefined> {
  const found = await observe(site.kinds.association, key);
  if (found.state === "unknown") return found.problem;
  const role = found.state === "present" && (found.spec.targetRole ?? found.spec.role);
  if (!role || role === want.principal.arn) return undefined;
  return conflict("PodIdentityWins", `New pods of ${key} get ${role} by Pod Identity, which wins over IRSA.`);
}

/** A failed read is left for the annotation's own read to report. */
export async function serviceAccountGap(site: Site, { key, word }: Workload): Promise<Verdict | undefined> {
  const found = await site.reads.serviceAccount(key).catch(() => "unknown" as const);
  if (found === "unknown") return undefined;
  if (found) {
    const audience = found.metadata.annotations?.[AUDIENCE_ANNOTATION] ?? AUDIENCE;
    return audience === AUDIENCE
      ? undefined
      : pending("WrongAudience", `The tokens of ${key} are made for "${audience}", and not for ${AUDIENCE}.`);
  }
  if (!site.settings?.createServiceAccounts) {
    return pending("ServiceAccountMissing", `The service account ${key} does not exist.`);
  }
  const namespace = await site.reads.namespace(word.namespace).catch(() => "unknown" as const);
  if (namespace === "unknown" || (namespace && !namespace.metadata.deletionTimestamp)) return undefined;
  const lack = namespace ? "is being deleted" : "does not exist";
  return pending("NamespaceMissing", `The namespace ${word.namespace} ${lack}.`);
}
