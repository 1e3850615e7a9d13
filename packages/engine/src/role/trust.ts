/** The only writer of a role's trust policy. IAM has no version check, so the policy is always rendered whole. */

import { UpdateAssumeRolePolicyCommand } from "@aws-sdk/client-iam";
import { isOwnRole, type Principal, parsePrincipalKey, pending, sameData, type Verdict } from "@lanyard/core";
import { admitsMore, type PolicyDocument, samePolicy } from "@lanyard/core/documents";
import { type Claim, fightEnds, fightWindow, isLive, withRepair } from "@lanyard/core/plan";
import type { Lookup } from "@lanyard/core/policy";
import { type Made, madeKey } from "../declared/made.ts";
import { explain, isNamed } from "../errors.ts";
import { release } from "../pass/claims.ts";
import type { Pass } from "../pass/pass.ts";
import { documentBefore } from "../state/history.ts";
import { settlesAt, TRUST, TRUST_POLICY, type TrustRecord, unclaimedTrust } from "../state/needs.ts";
import { claimsOf } from "../state/records.ts";
import { type Intent, intentFor, isOnlyObserved } from "./intent.ts";

type TrustClaim = Claim<TrustRecord>;

function wakeClusters(
  pass: Pass,
  subject: string,
  before: TrustRecord | undefined,
  after: TrustRecord | undefined,
  all = false,
) {
  const needsOf = (record?: TrustRecord) => [
    ...(record?.needs ?? []),
    ...Object.keys(record?.refused ?? {}).map((need) => `no ${need}`),
  ];
  const [old, now] = [needsOf(before), needsOf(after)];
  const changed = [...old, ...now].filter((need) => all || old.includes(need) !== now.includes(need));
  for (const scope of new Set(changed.map((need) => need.slice(need.lastIndexOf(" ") + 1))))
    pass.wake({ scope, name: subject });
}

export async function tendTrust(pass: Pass, subject: string, role: Lookup): Promise<void> {
  if (role === "unenrolled" || parsePrincipalKey(subject)?.type !== "role") return;
  pass.cover(subject);
  const [claim] = claimsOf<TrustRecord>(await pass.claims(subject), TRUST_POLICY);
  if (role === "missing") {
    wakeClusters(pass, subject, claim?.spec, undefined);
    return claim && release(pass, { ...claim, spec: { ...claim.spec, needs: [], refused: {} } });
  }
  const unclaimed = unclaimedTrust(pass.runtime, role, claim);
  if (unclaimed) return pass.find(subject, role.arn, unclaimed);
  if (isOwnRole(role)) return;

  const intent = await intentFor(pass, subject, role, claim?.spec);
  if (!claim && intent.isEmpty) return;
  const next: TrustClaim = {
    ...{ kind: TRUST_POLICY, key: subject, subject, grants: [], repairs: claim?.repairs },
    principal: { arn: role.arn, id: role.id },
    spec: { ...intent.record, writtenAt: claim?.spec.writtenAt },
  };
  // Just after a write, a read that shows nothing to undo may only be stale.
  pass.alarm(TRUST, settlesAt(claim?.spec));
  const distrusted = pass.now < settlesAt(claim?.spec) && claim?.applied?.own !== intent.record.own;
  const differs = !role.trust || !samePolicy(role.trust, intent.document);
  if (differs || distrusted) return rewrite(pass, role, intent, claim, next);
  await noteTrustFight(pass, role, claim);
  await confirm(pass, intent, claim, next, false);
}

async function confirm(
  pass: Pass,
  { isEmpty }: Intent,
  claim: TrustClaim | undefined,
  next: TrustClaim,
  wrote: boolean,
) {
  wakeClusters(pass, next.subject, claim?.applied, next.spec, wrote);
  wakeClusters(pass, next.subject, claim?.spec, next.spec);
  const releasedAt = isEmpty ? (claim && !isLive(claim) && !wrote ? claim.releasedAt : pass.now) : undefined;
  const confirmed = { ...next, applied: next.spec, releasedAt };
  if (!sameData(confirmed, claim)) await pass.saveClaim(confirmed);
}

async function noteTrustFight(pass: Pass, role: Principal, claim: TrustClaim | undefined): Promise<boolean> {
  const ends = fightEnds(claim, pass.now, fightWindow(pass.runtime.config.sweep.every));
  if (!ends || !claim) return false;
  const actor = pass.actorFor(TRUST);
  const message = `${actor ?? "Another tool"} keeps changing the trust policy. Lanyard now repairs it only where it admits more than was granted.`;
  pass.find(claim.subject, role.arn, { reason: "Fight", message });
  if (!actor) await pass.keepFindings(claim.subject, "Fight");
  pass.alarm(TRUST, ends);
  return true;
}

/** A declared role has no claim on its trust until that first changes, only a note of what it was made with. */
async function wasMadeSo({ runtime }: Pass, { name }: Principal, { base, needs }: TrustRecord): Promise<boolean> {
  if (!base || needs.length > 0) return false;
  const made = await runtime.table.get<Made>(madeKey(runtime, "role", name.toLowerCase()));
  return made?.data.trust === base;
}

function explainRefusal(error: unknown): Verdict {
  const problem = explain(error);
  // IAM shows a deleted principal as its unique id, and then refuses the document that it has just returned.
  const [staleId] = /\bA(?:RO|ID)A[A-Z0-9]+/.exec(problem.message) ?? [];
  const cause =
    staleId && isNamed(error, "MalformedPolicyDocumentException")
      ? `it names a deleted role or user, ${staleId}. Take that principal out of it.`
      : problem.message;
  return { ...problem, message: `The trust policy cannot be written: ${cause}` };
}

async function rewrite(pass: Pass, role: Principal, intent: Intent, claim: TrustClaim | undefined, next: TrustClaim) {
  const { subject } = next;
  const { document } = intent;
  const before: PolicyDocument = role.trust ?? { Statement: [] };
  const settled = claim?.principal?.id === role.id ? claim?.applied : undefined;
  const asked = ({ own, base, needs }: TrustRecord) => [own, base, needs];
  const drift = settled ? sameData(asked(settled), asked(next.spec)) : await wasMadeSo(pass, role, next.spec);
  // Unless an event told of another writer, a read that lacks what was just written is most likely stale.
  const mayBeStale = pass.now < settlesAt(claim?.spec) && !pass.actorFor(TRUST);
  const backsOff = drift && (await noteTrustFight(pass, role, claim)) && !admitsMore(before, document);
  if (backsOff || (drift && mayBeStale)) return;

  const change = {
    action: "update",
    kind: TRUST_POLICY,
    key: role.arn,
    principal: role.arn,
    before,
    after: document,
    drift,
  } as const;
  const enforced = Boolean(next.spec.base) || !(await isOnlyObserved(pass, subject, role, claim?.spec));
  if (!enforced && samePolicy(before, document)) return;
  if (!enforced) pass.find(subject, role.arn, pending("ObserveMode", "Lanyard would update the trust policy."));
  if (pass.dry || !enforced) {
    pass.planned.push({ ...change, enforced });
    return void pass.touched.add(subject);
  }
  const needs = [...new Set([...(claim?.spec.needs ?? []), ...next.spec.needs])];
  const attempted = (failure?: Verdict) =>
    pass.saveClaim({ ...next, applied: settled, spec: { ...next.spec, needs, writtenAt: pass.now, failure } });
  await attempted(claim?.spec.failure);
  await pass.recordNow(documentBefore(TRUST_POLICY, role.arn, before));
  try {
    const command = new UpdateAssumeRolePolicyCommand({
      RoleName: role.name,
      PolicyDocument: JSON.stringify(document),
    });
    await pass.aws.iam(role.account).send(command);
  } catch (error) {
    const problem = explainRefusal(error);
    await attempted(problem);
    if (!sameData(problem, claim?.spec.failure)) wakeClusters(pass, subject, undefined, next.spec);
    const revokes = admitsMore(before, document);
    const failing = pending("RevocationFailing", `A trust statement could not be withdrawn. ${problem.message}`);
    pass.find(subject, role.arn, revokes ? failing : problem);
    if (revokes) pass.runtime.observer.count("FailingRevocations");
    return pass.retry(TRUST, problem.reason === "AccessDenied" ? "later" : "settling");
  }
  pass.record({ type: "change", change: { ...change, by: pass.actorFor(TRUST) } });

  const written = {
    ...next,
    spec: { ...next.spec, writtenAt: pass.now },
    repairs: drift ? withRepair(claim, pass.now) : next.repairs,
  };
  await confirm(pass, intent, claim, written, true);
  await noteTrustFight(pass, role, written);
  // It is read back once IAM has settled. A read before that would prove nothing either way.
  pass.alarm(TRUST, settlesAt(written.spec));
}
