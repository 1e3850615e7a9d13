/** Turns a step, and what came of it, into what people are told. */

import { type Change, conflict, pending, type Reason, type Verdict } from "@lanyard/core";
import {
  type Claim,
  type Desired,
  exceeds,
  fightEnds,
  fightWindow,
  isLive,
  type Leave,
  type Step,
  type Write,
} from "@lanyard/core/plan";
import { type Grant, grantId } from "@lanyard/core/requests";
import { describeLead, resourceTouched } from "../leads.ts";
import { statusId } from "../state/items.ts";
import { type Kind, resourceOf } from "./kind.ts";
import type { Pass } from "./pass.ts";

export interface Outcome<Spec> {
  step: Step<Spec>;
  desired?: Desired<Spec>;
  /** Why what is desired is not in place. Absent when it is. */
  verdict?: Verdict;
  /** Nothing shows that what was in place before has gone, so words already granted stay granted. */
  unchanged?: boolean;
}

/** A removal that waits for these is not failing. */
const EXPECTED: Reason[] = ["StillInUse", "AwaitingTrust", "OutsidePath"];

/** The ids of the statuses whose grants a step adds, drops or gives another end. */
function changedRequests<Spec>({ claim, desired }: Step<Spec>): string[] {
  const [before, after] = [claim && isLive(claim) ? claim.grants : [], desired?.grants ?? []];
  const missingFrom = (others: Grant[]) => (grant: Grant) =>
    !others.some((other) => grantId(other) === grantId(grant) && other.until === grant.until);
  return [...before.filter(missingFrom(after)), ...after.filter(missingFrom(before))].map(grantId).map(statusId);
}

/** Who made the change that a step undoes, edited the requests that it answers, or ran the command that asks for it. */
export function actorBehind<Spec>({ history, adoption }: Pass, kind: Pick<Kind<Spec>, "name">, step: Write<Spec>) {
  if (step.action !== "delete" && step.drift)
    return history.actorOf(resourceTouched(kind.name, step.key, step.action === "create" ? "deleted" : "changed"));
  const isAdopted = adoption?.adopted.some((one) => one.kind === kind.name && one.key === step.key);
  return isAdopted ? history.caller : history.requesterOf(step.job, changedRequests(step));
}

export function changeOf<Spec>(pass: Pass, kind: Kind<Spec>, step: Write<Spec>): Change {
  const { action, key, observed } = step;
  return {
    action,
    kind: kind.name,
    key,
    principal: (step.desired ?? step.claim)?.principal?.arn,
    before: observed.state === "present" ? observed.spec : undefined,
    after: action === "delete" ? undefined : step.desired.spec,
    drift: action !== "delete" && step.drift,
    by: actorBehind(pass, kind, step),
  };
}

function revokes<Spec>(step: Step<Spec>): boolean {
  const { desired, claim } = step;
  if (step.action === "delete") return true;
  if (!claim || !isLive(claim)) return false;
  const wanted = new Set(desired?.grants?.map(grantId));
  return (
    !desired ||
    claim.principal?.id !== desired.principal?.id ||
    claim.grants.some((grant) => !wanted.has(grantId(grant)))
  );
}

/** A read or write failed. */
export function failedOutcome<Spec>(pass: Pass, kind: Kind<Spec>, step: Step<Spec>, problem: Verdict): Outcome<Spec> {
  const { job, key, desired, claim } = step;
  if (!desired && claim && !isLive(claim) && step.action === "leave") return { step };
  pass.requeue.retryAfter(job, problem);
  if (revokes(step) && !EXPECTED.includes(problem.reason)) {
    pass.findings.raise(job, resourceOf(kind, key), {
      reason: "RevocationFailing",
      message: `The ${kind.noun} could not be withdrawn: ${problem.message}`,
    });
    if (!pass.dry) pass.runtime.observer.count("FailingRevocations");
  } else if (!desired?.grants && !kind.delegated) {
    pass.findings.raise(job, resourceOf(kind, key), problem);
  }
  return {
    step,
    desired,
    verdict: problem,
    unchanged: step.action === "leave" || (step.action === "update" && !step.drift),
  };
}

/** A write was planned, and the mode or a dry pass stopped it. */
export function withheldOutcome<Spec>(
  pass: Pass,
  kind: Kind<Spec>,
  step: Write<Spec>,
  enforced: boolean,
): Outcome<Spec> {
  const { job, key, desired, observed } = step;
  const drift = step.action !== "delete" && step.drift;
  const what = drift
    ? `The ${kind.noun} was ${step.action === "create" ? "deleted" : "changed"} by hand.`
    : `Lanyard would ${step.action} the ${kind.noun}.`;
  const verdict = pending(drift ? "Drift" : enforced ? "Planned" : "ObserveMode", what);
  if (!enforced) pass.findings.raise(job, resourceOf(kind, key), verdict);
  const covered =
    step.action === "update" && observed.state === "present" && !exceeds(kind, step.desired.spec, observed.spec);
  return covered ? { step, desired } : { step, desired, verdict, unchanged: step.action === "update" && !step.drift };
}

export function leftOutcome<Spec>(pass: Pass, kind: Kind<Spec>, step: Leave<Spec>): Outcome<Spec> {
  const { job, key, desired, observed } = step;
  const outcome = (verdict?: Verdict) => ({ step, desired, verdict });
  const reported = (verdict: Verdict) => {
    pass.findings.raise(job, resourceOf(kind, key), verdict);
    return outcome(verdict);
  };
  if (observed.state === "unknown" && step.why === "Unknown") return failedOutcome(pass, kind, step, observed.problem);
  switch (step.why) {
    case "NotOwned": {
      const taken = `The ${kind.noun} for ${key} exists, and someone else made it.`;
      const fixed = desired && observed.state === "present" && kind.immovable?.(observed.spec, desired.spec);
      const message = fixed ? `${taken} ${fixed}` : taken;
      if (!desired?.grants) return reported(conflict("NotOwned", message));
      return outcome(conflict(fixed ? "NotAdoptable" : "NotOwned", message));
    }
    case "Unclaimed":
      return reported(conflict("Unclaimed", `The ${kind.noun} for ${key} has Lanyard's mark, but no claim.`));
    case "MarkMissing":
      return reported(
        conflict("MarkMissing", `The ${kind.noun} for ${key} has lost Lanyard's mark, so Lanyard leaves it alone.`),
      );
    case "Incumbent":
      return outcome(conflict("Incumbent", `Another role already has ${key}.`));
    case "Fight":
      return outcome(
        pending("Fight", `Another tool keeps changing the ${kind.noun}, so Lanyard has backed off for now.`),
      );
    default:
      return outcome(desired?.waiting);
  }
}

export const fightEndsAt = ({ runtime, now }: Pass, claim: Claim | undefined): number | undefined =>
  fightEnds(claim, now, fightWindow(runtime.config.sweep.every));

/** Names the other side of a fight while it lasts, and comes back when repairs may resume. */
export async function reportFight<Spec>(pass: Pass, kind: Kind<Spec>, { job, key, claim }: Step<Spec>): Promise<void> {
  const latest = pass.records.savedClaim(kind.name, key) ?? claim;
  const ends = latest && isLive(latest) && fightEndsAt(pass, latest);
  if (!ends) return;
  pass.requeue.at(job, ends);
  const actor = pass.history.actorOf(
    resourceTouched(kind.name, key, "changed"),
    resourceTouched(kind.name, key, "deleted"),
  );
  const message = `Another tool keeps changing the ${kind.noun}. Lanyard now repairs it only where it gives more than was granted.${describeLead(actor)}`;
  pass.findings.raise(job, resourceOf(kind, key), { reason: "Fight", message });
  // A pass that no event led to does not know the name that an earlier one learnt.
  if (!actor) await pass.findings.keep(job, "Fight");
}
