import type { HistoryEntry } from "@lanyard/core";
import type { MetricName } from "@lanyard/deployment";
import { inParallel, together } from "../async.ts";
import { queueNotices } from "../notify/queue.ts";
import { appendHistory } from "../state/history.ts";
import { OUTBOX } from "../state/jobs.ts";
import { addToOutbox, readOutbox } from "../state/outbox.ts";
import type { Pass } from "./pass.ts";
import { publish, resultEvents } from "./result-events.ts";

/**
 * Records what a pass did. History, events and findings go before the statuses that they explain: a crash between
 * them repeats an entry, where the other order would lose it.
 */
export async function commit(pass: Pass): Promise<void> {
  const { added, writes } = await pass.findings.takeChanges();
  for (const finding of added) pass.history.add({ type: "finding", finding });
  await recordHistory(pass);
  await inParallel(writes, (write) => write());
  await pass.records.flush();
  await pass.requeue.addNow(...pass.requeue.added.splice(0));
}

/** Before a write after which no later pass could tell what had happened, or what work it left for this scope. */
export async function commitAhead(pass: Pass): Promise<void> {
  await recordHistory(pass);
  const jobs = pass.requeue.added.splice(0);
  pass.requeue.add(...jobs.filter(({ scope }) => scope !== pass.scope));
  await pass.requeue.addNow(...jobs.filter(({ scope }) => scope === pass.scope));
}

async function recordHistory(pass: Pass): Promise<void> {
  const { runtime, history, dry } = pass;
  const entries = history.entries.splice(0);
  if (dry) return;
  await together([
    appendHistory(runtime, entries),
    publishHistory(pass, entries),
    queueNotices(runtime, pass.scope, entries),
  ]);
  for (const metric of entries.flatMap((entry) => metricOf(entry) ?? [])) runtime.observer.count(metric);
  for (const entry of entries) runtime.observer.onHistory?.(entry);
}

async function publishHistory({ runtime, scope, requeue }: Pass, entries: HistoryEntry[]) {
  const unsent = await publish(runtime, resultEvents(runtime, entries));
  if (unsent.length === 0) return;
  await addToOutbox(runtime, scope, unsent);
  requeue.add({ name: OUTBOX, at: runtime.now() + 1000 });
}

export async function drainOutbox({ runtime, scope, records, requeue }: Pass): Promise<void> {
  for (const { events, keepOnly } of await readOutbox(runtime, records, scope)) {
    const unsent = await publish(runtime, events);
    await keepOnly(unsent);
    if (unsent.length > 0) return requeue.retry(OUTBOX);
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
