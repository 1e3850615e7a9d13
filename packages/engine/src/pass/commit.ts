import { randomUUID } from "node:crypto";
import { sameData } from "@lanyard/core";
import type { MetricName } from "@lanyard/deployment";
import { chunksOf, inParallel, together } from "../async.ts";
import { publish, type ResultEvent, resultEvents } from "../aws/publish.ts";
import { appendHistory, type HistoryEntry } from "../state/history.ts";
import { notifyOf, schedule } from "../state/jobs.ts";
import { ttlAt } from "../state/table.ts";
import type { Pass } from "./pass.ts";

/** The job that sends result events which EventBridge did not take at first. */
export const OUTBOX = "outbox";

/**
 * Records what a pass did. History, events and findings go before the statuses that they explain: a crash between
 * them repeats an entry, where the other order would lose it.
 */
export async function commit(pass: Pass): Promise<void> {
  const findings = await inParallel(pass.findings.keys(), (subject) => settleFindings(pass, subject));
  pass.findings.clear();
  await recordHistory(pass);
  await inParallel(findings.flat(), (write) => write());
  await inParallel(pass.deferred.splice(0), (write) => write());
  await sendHints(pass);
}

/** Before a write after which no later pass could tell what had happened, or what work it left for this scope. */
export async function commitAhead(pass: Pass): Promise<void> {
  if (pass.dry) return;
  await recordHistory(pass);
  const hints = pass.hints.splice(0);
  pass.hints.push(...hints.filter(({ scope }) => scope !== pass.scope));
  await pass.wakeNow(...hints.filter(({ scope }) => scope === pass.scope));
}

async function recordHistory(pass: Pass): Promise<void> {
  const { runtime } = pass;
  const history = pass.history.splice(0);
  if (pass.dry) return;
  await together([appendHistory(runtime, history), announce(pass, history)]);
  for (const metric of history.flatMap((entry) => metricOf(entry) ?? [])) runtime.observer.count(metric);
  for (const entry of history) runtime.observer.happened?.(entry);
}

async function sendHints(pass: Pass): Promise<void> {
  if (pass.dry) return;
  const hints = pass.hints.splice(0);
  await schedule(pass.runtime, hints);
  // This scope's holder finds its own work without being told.
  await notifyOf(
    pass.runtime,
    hints.filter(({ scope }) => scope !== pass.scope),
  );
}

/** Gives the writes that would make the stored findings those that were raised. */
async function settleFindings(pass: Pass, subject: string) {
  const writes: (() => Promise<void>)[] = [];
  const raised = pass.findings.get(subject) ?? new Map<string, never>();
  const { findings: stored } = await pass.stored(subject);
  for (const [sk, finding] of raised) {
    const before = stored.get(sk);
    const data = { ...finding, since: before?.since ?? finding.since };
    if (!before) pass.record({ type: "finding", finding });
    if (!sameData(before, data)) writes.push(() => pass.put({ sk, subject, data }));
  }
  for (const sk of stored.keys()) {
    if (!raised.has(sk)) writes.push(() => pass.remove({ sk, subject }));
  }
  return writes;
}

async function announce(pass: Pass, history: HistoryEntry[]) {
  const unsent = await publish(pass.runtime, resultEvents(pass.runtime, history));
  if (unsent.length === 0) return;
  const ttl = ttlAt(pass.now + pass.runtime.config.history.keep);
  await pass.runtime.table.append(
    chunksOf(unsent, 10).map((data) => ({ pk: pass.scope, sk: `outbox#${randomUUID()}`, ttl, data })),
  );
  pass.wake({ name: OUTBOX, at: pass.runtime.now() + 1000 });
}

export async function drainOutbox(pass: Pass): Promise<void> {
  for (const item of await pass.runtime.table.list<ResultEvent[]>(pass.scope, "outbox#")) {
    const unsent = await publish(pass.runtime, item.data);
    if (unsent.length === 0) {
      await pass.remove(item);
    } else {
      await pass.put({ ...item, data: unsent });
      return pass.retry(OUTBOX);
    }
  }
}

function metricOf(entry: HistoryEntry): MetricName | undefined {
  if (entry.type === "change" && entry.change.drift) return "DriftRepaired";
  if (entry.type === "withdrawn" && entry.status.state === "granted") return "Revoked";
  if (entry.type !== "request") return undefined;
  if (entry.status.state === "granted") return entry.was === "granted" ? undefined : "Granted";
  if (entry.was === "granted" && entry.status.state !== "pending") return "Revoked";
  return entry.status.state === "denied" ? "Denied" : undefined;
}
