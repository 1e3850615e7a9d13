/** Why Lanyard did not do what a step waited for. It looks back along the way from the answer to the event. */

import { formatDuration, iamRegion, isFailure, MINUTE, REMEDIES, type Reason } from "@lanyard/core";
import { jobsDueBy, mergeRecords, readScopeRecords } from "@lanyard/engine";
import { checkRule, checkTrail, countMessages } from "../doctor/events.ts";
import { failed, type Result } from "../doctor/result.ts";
import type { TestRole } from "./roles.ts";
import { Failure, keyOf, type Run, statusOf } from "./run.ts";

/** What should have set Lanyard to work: an event from that service, or a time. */
export type Trigger = "iam" | "eks" | "time";

type Look = (run: Run, roles: TestRole[], trigger: Trigger) => Promise<Result | undefined>;

/** Why a removal is pending is in a finding. */
const SAY_NO_CAUSE: Reason[] = ["InPlace", "Expired", "RemovalPending"];

const refusal: Look = async (run, roles) => {
  for (const role of roles) {
    const status = await statusOf(run, role);
    if (!status || SAY_NO_CAUSE.includes(status.reason)) continue;
    return failed(`The request is ${status.state} (${status.reason}): ${status.message}`, REMEDIES[status.reason]);
  }
};

const failedPass: Look = async ({ runtime, context }) => {
  const { findings } = mergeRecords([...(await readScopeRecords(runtime, context.cluster.arn, "finding")).values()]);
  const finding = findings.find(({ reason }) => isFailure(reason));
  return finding && failed(`reconcile reports ${finding.reason}: ${finding.message}`, REMEDIES[finding.reason]);
};

const waitingJob: Look = async ({ runtime, timeout }, roles) => {
  const due = await jobsDueBy(runtime, runtime.now() - Math.min(timeout / 2, 2 * MINUTE));
  if (!due.some(({ name }) => roles.map(keyOf).includes(name))) return;
  return (await countMessages(runtime, "work", { inFlight: true })) > 0
    ? failed(
        "The work is queued, and reconcile does not finish it.",
        "See reconcile's log, its trigger on the work queue and Lambda's concurrency quota.",
      )
    : failed(
        "The work is due, and tick does not queue it.",
        "See tick's schedule and log. If a deploy stopped halfway, reconcile's log says so: deploy again.",
      );
};

const waitingEvent: Look = async ({ runtime }, _roles, trigger) => {
  if (trigger === "time" || (await countMessages(runtime, "events", { inFlight: true })) === 0) return;
  return failed(
    "Events reach the events queue, and route does not finish them.",
    "See route's log, its trigger on that queue and Lambda's concurrency quota.",
  );
};

const lostEvent: Look = async ({ runtime, context: { cluster } }, _roles, trigger) => {
  if (trigger === "time") return;
  const { account, region } =
    trigger === "iam" ? { account: runtime.account, region: iamRegion(runtime.partition) } : cluster;
  const results = [
    await checkTrail(runtime, account, region, trigger === "iam"),
    await checkRule(runtime, account, region, trigger),
  ];
  return (
    results.find(({ ok }) => !ok) ??
    failed(
      `A trail is logging and the rule is enabled, yet ${trigger.toUpperCase()}'s event was lost or could not be read.`,
      "See the rule's FailedInvocations metric, and look for dropped messages in route's log. Please report those.",
    )
  );
};

export async function findCause(run: Run, symptom: string, roles: TestRole[], trigger: Trigger): Promise<Failure> {
  const late = `${symptom} within ${formatDuration(run.timeout)}.`;
  for (const look of [refusal, failedPass, waitingJob, waitingEvent, lostEvent]) {
    // The caller may not be allowed one of these reads, and a later one may still tell.
    const cause = await look(run, roles, trigger).catch(() => undefined);
    if (cause?.fix) return new Failure(`${late} ${cause.message}`, cause.fix);
  }
  return new Failure(late, "Run `lanyard doctor`, and see the functions' logs.");
}
