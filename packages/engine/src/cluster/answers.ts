/** Records the answer to each word, and what changed about it. */

import { expired, formatDuration, formatTime, granted, sameData, type Verdict } from "@lanyard/core";
import { isLive } from "@lanyard/core/plan";
import type { Answer, Decision } from "@lanyard/core/policy";
import { formatSource, grantId, hasExpired, type Status } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import type { Pass } from "../pass/pass.ts";
import { memoryKey, statusKey } from "../state/records.ts";
import type { Site } from "./site.ts";
import type { Want } from "./want.ts";

const REMOVAL_PENDING = granted("RemovalPending", "It is no longer granted, and its removal is not confirmed yet.");
const NOTHING_SEEN = { seen: {}, windows: {} };

export function saveStatus(
  pass: Pass,
  subject: string,
  sk: string,
  before: Status | undefined,
  next: Omit<Status, "since">,
) {
  const status = { ...next, since: before?.state === next.state ? before.since : pass.now };
  pass.statuses.push(status);
  if (sameData(before, status)) return;
  const news = ({ state, reason, until, principal }: Status) => [state, reason, until, principal];
  if (!before || !sameData(news(before), news(status))) pass.record({ type: "request", status, was: before?.state });
  pass.deferred.push(() => pass.put({ sk, subject, data: status }));
}

/** The keys of the statuses whose grants some resource may still be serving. */
async function stillServed(pass: Pass, subject: string): Promise<Set<string>> {
  const grants = (await pass.claims(subject)).filter(isLive).flatMap((claim) => claim.grants);
  return new Set(grants.map((grant) => statusKey(subject, grantId(grant))));
}

/** After an event its answers will need this, and it can be read while the access is being made. */
export async function readAskers({ pass, reads }: Site, { answers }: Decision, subject: string): Promise<void> {
  if (pass.actorFor(subject)) await inParallel(answers, (answer) => reads.whoAsked(subject, answer));
}

/** Makes these the subject's statuses. One that was granted stays so until its removal is confirmed. */
export async function saveAnswers(site: Site, subject: string, answers: (Answer & { principal: string })[]) {
  const { pass, cluster } = site;
  const { statuses } = await pass.stored(subject);
  const served = await stillServed(pass, subject);
  const lingers = (sk: string) => statuses.get(sk)?.state === "granted" && served.has(sk);
  const current = new Map(answers.map((answer) => [statusKey(subject, answer.id), answer]));

  await inParallel(current, async ([sk, { principal, kind, word, source, text, until, verdict, grant }]) => {
    const before = statuses.get(sk);
    if (before && !grant && lingers(sk))
      return saveStatus(pass, subject, sk, before, { ...before, ...REMOVAL_PENDING });
    const mayBeNew = !before || before.until !== until || pass.actorFor(subject);
    const requestedBy = mayBeNew ? await site.reads.whoAsked(subject, { source, text }) : undefined;
    const status = { cluster: cluster.arn, principal, kind, word, source: formatSource(source), until, ...verdict };
    const earlier = before?.until === until ? before?.requestedBy : undefined;
    saveStatus(pass, subject, sk, before, { ...status, requestedBy: requestedBy ?? earlier });
  });

  for (const [sk, before] of statuses) {
    if (current.has(sk)) continue;
    if (lingers(sk)) {
      saveStatus(pass, subject, sk, before, { ...before, ...REMOVAL_PENDING });
    } else {
      pass.record({ type: "withdrawn", status: before, by: pass.actorFor(subject) });
      pass.deferred.push(() => pass.remove({ sk, subject }));
    }
  }
}

export async function recordAnswers(site: Site, decision: Decision, want: Want): Promise<void> {
  const { subject, principal } = want;
  const { statuses } = await site.pass.stored(subject);
  const verdictOn = ({ id, verdict }: Answer): Verdict => {
    const obstacle = want.obstacles.get(id);
    const before = statuses.get(statusKey(subject, id));
    return !obstacle || (obstacle.unchanged && before?.state === "granted") ? verdict : obstacle.verdict;
  };
  const answers = decision.answers.map((answer) => ({
    ...answer,
    principal: principal.arn,
    verdict: verdictOn(answer),
  }));
  await saveAnswers(site, subject, answers);
  await recordRenewals(site.pass, decision, subject);
}

async function recordRenewals(pass: Pass, { timeLimits, principal }: Decision, subject: string) {
  for (const { start, end, renewals } of timeLimits.renewed) {
    pass.record({
      type: "renewal",
      principal: principal.arn,
      heldSince: start,
      until: end,
      renewals,
      by: pass.actorFor(subject),
    });
  }
  for (const { start, end, renewals, maxDuration } of Object.values(timeLimits.memory.windows)) {
    if (end <= pass.now || end - start <= maxDuration) continue;
    const held = `from ${formatTime(start)} to ${formatTime(end)}, past the limit of ${formatDuration(maxDuration)}`;
    pass.find(subject, principal.arn, { reason: "Renewed", message: `${renewals} renewals hold this access ${held}.` });
  }
  const { memory: before = NOTHING_SEEN } = await pass.stored(subject);
  if (sameData(before, timeLimits.memory)) return;
  const key = { sk: memoryKey(subject), subject };
  pass.deferred.push(() =>
    sameData(timeLimits.memory, NOTHING_SEEN) ? pass.remove(key) : pass.put({ ...key, data: timeLimits.memory }),
  );
}

/** For a principal that cannot be read: all that can be said is what time has ended. */
export async function recordExpiries({ pass }: Site, subject: string): Promise<void> {
  const served = await stillServed(pass, subject);
  for (const [sk, before] of (await pass.stored(subject)).statuses) {
    if (!before.until || !hasExpired(before, pass.now) || served.has(sk)) continue;
    saveStatus(pass, subject, sk, before, {
      ...before,
      ...expired("Expired", `It ended at ${formatTime(before.until)}.`),
    });
  }
}
