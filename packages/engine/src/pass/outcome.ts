/** Turns a step, and what came of it, into what people are told. */

import { conflict, isPassing, pending, type Reason, type Verdict } from "@lanyard/core";
import {
  type Desired,
  exceeds,
  fightEnds,
  fightWindow,
  isLive,
  type Leave,
  type Step,
  type Write,
} from "@lanyard/core/plan";
import { grantId } from "@lanyard/core/requests";
import type { Change } from "../state/history.ts";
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

export function retryAfter(pass: Pass, subject: string, { state, reason }: Verdict): void {
  if (state === "pending") pass.retry(subject, isPassing(reason) ? "settling" : "later");
}

function changeOf<Spec>(pass: Pass, kind: Kind<Spec>, step: Write<Spec>): Change {
  const { action, key, observed } = step;
  return {
    action,
    kind: kind.name,
    key,
    principal: (step.desired ?? step.claim)?.principal?.arn,
    before: observed.state === "present" ? observed.spec : undefined,
    after: action === "delete" ? undefined : step.desired.spec,
    drift: action !== "delete" && step.drift,
    by: pass.actorFor(step.subject),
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
export function failed<Spec>(pass: Pass, kind: Kind<Spec>, step: Step<Spec>, problem: Verdict): Outcome<Spec> {
  const { subject, key, desired, claim } = step;
  if (!desired && claim && !isLive(claim) && step.action === "leave") return { step };
  retryAfter(pass, subject, problem);
  if (revokes(step) && !EXPECTED.includes(problem.reason)) {
    pass.find(subject, resourceOf(kind, key), {
      reason: "RevocationFailing",
      message: `The ${kind.noun} could not be withdrawn: ${problem.message}`,
    });
    if (!pass.dry) pass.runtime.observer.count("FailingRevocations");
  } else if (!desired?.grants && !kind.delegated) {
    pass.find(subject, resourceOf(kind, key), problem);
  }
  return {
    step,
    desired,
    verdict: problem,
    unchanged: step.action === "leave" || (step.action === "update" && !step.drift),
  };
}

/** A write was planned, and the mode or a dry pass stopped it. */
export function withheld<Spec>(pass: Pass, kind: Kind<Spec>, step: Write<Spec>, enforced: boolean): Outcome<Spec> {
  const { subject, key, desired, observed } = step;
  const change = changeOf(pass, kind, step);
  pass.planned.push({ ...change, enforced });
  const what = change.drift
    ? `The ${kind.noun} was ${step.action === "create" ? "deleted" : "changed"} by hand.`
    : `Lanyard would ${step.action} the ${kind.noun}.`;
  const verdict = pending(change.drift ? "Drift" : enforced ? "Planned" : "ObserveMode", what);
  if (enforced) pass.touched.add(subject);
  else pass.find(subject, resourceOf(kind, key), verdict);
  const covered =
    step.action === "update" && observed.state === "present" && !exceeds(kind, step.desired.spec, observed.spec);
  return covered ? { step, desired } : { step, desired, verdict, unchanged: step.action === "update" && !step.drift };
}

export function succeeded<Spec>(pass: Pass, kind: Kind<Spec>, step: Write<Spec>): Outcome<Spec> {
  if (!kind.delegated) pass.record({ type: "change", change: changeOf(pass, kind, step) });
  return { step, desired: step.desired, verdict: step.desired?.waiting };
}

export function left<Spec>(pass: Pass, kind: Kind<Spec>, step: Leave<Spec>): Outcome<Spec> {
  const { subject, key, desired, observed } = step;
  const outcome = (verdict?: Verdict) => ({ step, desired, verdict });
  const reported = (verdict: Verdict) => {
    pass.find(subject, resourceOf(kind, key), verdict);
    return outcome(verdict);
  };
  if (observed.state === "unknown" && step.why === "Unknown") return failed(pass, kind, step, observed.problem);
  switch (step.why) {
    case "NotOwned": {
      const verdict = conflict("NotOwned", `The ${kind.noun} for ${key} exists, and someone else made it.`);
      return desired?.grants ? outcome(verdict) : reported(verdict);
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

/** Names the other side of a fight while it lasts, and comes back when repairs may resume. */
export async function noteFight<Spec>(
  pass: Pass,
  kind: Kind<Spec>,
  { subject, key, claim }: Step<Spec>,
): Promise<void> {
  const latest = pass.latest(kind.name, key) ?? claim;
  const ends = latest && isLive(latest) && fightEnds(latest, pass.now, fightWindow(pass.runtime.config.sweep.every));
  if (!ends) return;
  pass.alarm(subject, ends);
  const actor = pass.actorFor(subject);
  const message = `${actor ?? "Another tool"} keeps changing the ${kind.noun}. Lanyard now repairs it only where it gives more than was granted.`;
  pass.find(subject, resourceOf(kind, key), { reason: "Fight", message });
  // A pass that no event led to does not know the name that an earlier one learnt.
  if (!actor) await pass.keepFindings(subject, "Fight");
}
