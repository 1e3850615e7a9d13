/** A receiver's pass: sends one message, and says when to come back. A notice is removed only after it is sent. */

import { formatTime, HOUR, MINUTE, SECOND } from "@lanyard/core";
import type { Receiver } from "@lanyard/core/config";
import { inParallel, memoized, together } from "../async.ts";
import { commit } from "../converge/commit.ts";
import type { Pass } from "../converge/pass.ts";
import { isNamed, messageOf } from "../errors.ts";
import type { Runtime } from "../runtime.ts";
import { readElevations } from "../state/elevations.ts";
import { mergeRecords, readScopeRecords } from "../state/items.ts";
import type { Job } from "../state/jobs.ts";
import {
  type DeliveryRecord,
  NOTICE_LIFE,
  readDelivery,
  readNotices,
  removeNotice,
  type StoredNotice,
  saveDelivery,
} from "../state/notices.ts";
import { grantOfElevation, grantOfStatus } from "./describe.ts";
import { gatherMessage } from "./message.ts";
import { describeReceiver, NOTICES, receiversOf } from "./receivers.ts";
import { postToSlack, SLACK_INTERVAL, SlackRefused } from "./slack.ts";
import { publishToTopic } from "./sns.ts";

/** A job apart from `NOTICES`, so that setting its time cannot put off a notice that has just been added. */
const NEXT_MESSAGE = "next message";

const TIMEOUT = 5 * SECOND;
const FIRST_RETRY = 5 * SECOND;
const LONGEST_RETRY = 5 * MINUTE;
const LONGEST_RETRY_AFTER = HOUR;
const FAILURES_FOR_FINDING = 3;

export async function deliverNotices(pass: Pass, jobs: Job[]): Promise<Job[]> {
  const { runtime, scope, requeue, now } = pass;
  const receiver = receiversOf(runtime).get(scope);
  const [notices, before] = await together([readNotices(runtime, scope), readDelivery(runtime, scope)]);
  if (!receiver) {
    await removeNotices(pass, notices);
    pass.findings.reset(NOTICES);
    return jobs;
  }

  const due = notices.filter(({ at }) => at <= now);
  const { left, delivery } =
    before.notBefore > now ? { left: due, delivery: before } : await sendDue(pass, receiver, due, before);
  const next = left[0] ?? notices.find(({ at }) => at > now);
  if (next) requeue.add({ name: NEXT_MESSAGE, at: Math.max(next.at, delivery.notBefore) });
  // `lanyard sync` has no tick to come after it, and waits only for what is settling.
  if (left.length > 0 && delivery.failures === 0) requeue.retry(NOTICES, "settling");
  return jobs;
}

async function sendDue(pass: Pass, receiver: Receiver, due: StoredNotice[], before: DeliveryRecord) {
  const { runtime, scope, records, findings, now } = pass;
  const current = await dropOutdated(pass, due);
  if (current.length === 0) return { left: [], delivery: before };

  const { text, covered } = gatherMessage(current, now, { countRest: receiver.type === "slack" });
  findings.reset(NOTICES);
  pass.lease?.check();
  const delivery = await send(runtime, receiver, text).then(
    () => ({ failures: 0, notBefore: runtime.now() + (receiver.type === "slack" ? SLACK_INTERVAL : 0) }),
    (error) => backOff(pass, receiver, before.failures + 1, error),
  );
  await saveDelivery(records, scope, delivery);
  if (delivery.failures > 0) return { left: current, delivery };
  // Once the notices are gone, no later pass would clear the finding.
  await commit(pass);
  await removeNotices(pass, covered);
  const sent = new Set(covered);
  return { left: current.filter((notice) => !sent.has(notice)), delivery };
}

function send({ aws, account }: Runtime, receiver: Receiver, text: string): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT);
  const hurried = aws.until({ signal, check() {} });
  return receiver.type === "slack"
    ? postToSlack(hurried, receiver.secret, text, signal)
    : publishToTopic(hurried, account, receiver.topic, text);
}

function backOff({ runtime, scope, findings }: Pass, receiver: Receiver, failures: number, error: unknown) {
  const cause = isNamed(error, "AbortError") ? "AWS did not answer in time." : messageOf(error);
  runtime.observer.log("warn", "A notice could not be sent", { scope, failures, error: cause });
  if (failures >= FAILURES_FOR_FINDING) {
    const message = `Notices are not reaching the ${describeReceiver(receiver)}. ${cause}`;
    findings.raise(NOTICES, scope, { reason: "NotifyFailing", message });
  }
  const asked = error instanceof SlackRefused ? Math.min(error.retryAfter, LONGEST_RETRY_AFTER) : 0;
  const pause = Math.min(FIRST_RETRY * 2 ** (failures - 1), LONGEST_RETRY);
  return { failures, notBefore: runtime.now() + Math.max(pause, asked) };
}

/** Removes what has waited too long, and warnings about grants that have since gone or been renewed. Gives the rest. */
async function dropOutdated(pass: Pass, due: StoredNotice[]): Promise<StoredNotice[]> {
  const { runtime, scope, now } = pass;
  const endsIn = memoized((where) => readGrantEnds(runtime, where));
  const isCurrent = await inParallel(due, async ({ at, expiry }) => {
    if (!expiry) return now - at < NOTICE_LIFE;
    return expiry.until > now && (await endsIn(expiry.scope)).get(expiry.grant) === formatTime(expiry.until);
  });
  const outdated = due.filter((_notice, index) => !isCurrent[index]);
  const count = outdated.filter(({ expiry }) => !expiry).length;
  if (count > 0) runtime.observer.log("error", "Notices were given up", { scope, count });
  await removeNotices(pass, outdated);
  return due.filter((_notice, index) => isCurrent[index]);
}

/** When each of a scope's grants ends, to the second, which is all that the history keeps of an elevation's end. */
async function readGrantEnds(runtime: Runtime, scope: string): Promise<Map<string, string>> {
  const [records, elevations] = await together([
    readScopeRecords(runtime, scope, "status"),
    readElevations(runtime, scope),
  ]);
  const grants = [
    ...mergeRecords(records.values()).statuses.map((status) => ({ ...status, grant: grantOfStatus(status) })),
    ...elevations.map((elevation) => ({ ...elevation, grant: grantOfElevation(elevation) })),
  ];
  return new Map(
    grants.flatMap(({ grant, state, until }) => (state === "granted" && until ? [[grant, formatTime(until)]] : [])),
  );
}

const removeNotices = ({ records, scope }: Pass, notices: StoredNotice[]) =>
  inParallel(notices, (notice) => removeNotice(records, scope, notice));
