import { type HistoryEntry, parseClusterArn } from "@lanyard/core";
import type { NotifyRule } from "@lanyard/core/config";
import { matchesCluster } from "@lanyard/core/policy";
import { inParallel } from "../async.ts";
import { messageOf } from "../errors.ts";
import type { Runtime } from "../runtime.ts";
import { readCluster } from "../state/fleet.ts";
import { saveJobs } from "../state/jobs.ts";
import { addNotices, type Notice } from "../state/notices.ts";
import { noticesOf } from "./describe.ts";
import { NOTICES, receiverScope } from "./receivers.ts";

const asksFor = ({ on }: NotifyRule, { kinds }: Notice) => kinds.some((kind) => on.includes(kind));

async function rulesCovering(runtime: Runtime, scope: string, rules: NotifyRule[]): Promise<NotifyRule[]> {
  const named = parseClusterArn(scope);
  if (!named || rules.every(({ clusters }) => !clusters)) return rules.filter(({ clusters }) => !clusters);
  const record = await readCluster(runtime, scope);
  // A cluster that could never be read has no known tags, and one notice too many is better than silence about it.
  const cluster = record ?? { ...named, arn: scope, tags: {} };
  return rules.filter(
    ({ clusters }) => !clusters || matchesCluster(record ? clusters : { ...clusters, tags: {} }, cluster),
  );
}

/** Leaves what these entries call for with each receiver's scope. It calls no receiver, so none can hold up this pass. */
export async function queueNotices(runtime: Runtime, scope: string, entries: HistoryEntry[]): Promise<void> {
  const { config, stage, observer } = runtime;
  if (!config.notify) return;
  const notices = entries.flatMap((entry) => noticesOf(entry, stage));
  const interested = config.notify.filter((rule) => notices.some((notice) => asksFor(rule, notice)));
  const rules = await rulesCovering(runtime, scope, interested);
  const receivers = new Set(rules.map(({ receiver }) => receiverScope(runtime, receiver)));
  // A receiver cannot be told that it is failing until that is no longer so.
  receivers.delete(scope);

  await inParallel(receivers, async (to) => {
    const own = rules.filter(({ receiver }) => receiverScope(runtime, receiver) === to);
    const wanted = notices.filter((notice) => own.some((rule) => asksFor(rule, notice)));
    await addNotices(runtime, to, wanted);
    await saveJobs(runtime, [{ scope: to, name: NOTICES }]);
    await runtime
      .notify(to, "work")
      .catch((error) => observer.log("warn", "Notices wait for the next tick", { error: messageOf(error) }));
  });
}
