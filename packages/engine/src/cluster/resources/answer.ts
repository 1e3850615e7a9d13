/** Puts an answer on its resource: the status, and an Event for `kubectl describe`. */

import { digest, formatTime, isPassing } from "@lanyard/core";
import {
  apiVersionOf,
  changedStatus,
  describeAnswer,
  formatResource,
  type ResourceAnswer,
  type ResourceMeta,
} from "@lanyard/core/namespaces";
import { applyChange } from "../../converge/apply.ts";
import { attempt } from "../../converge/kind.ts";
import { corePath } from "../../kubernetes/client.ts";
import { type CustomObject, resourcePath } from "../../kubernetes/custom-resources.ts";
import type { KindContext } from "../kinds/kind.ts";

const MAX_EVENT_MESSAGE = 1000;

/** Named after what it answers, so that a pass which is run again makes no second one. */
function eventFor({ metadata }: CustomObject, meta: ResourceMeta, { verdict }: ResourceAnswer, now: number) {
  const { kind, namespace, name, uid } = meta;
  const { isReady, reason, message } = describeAnswer(verdict);
  return {
    ...{ apiVersion: "v1", kind: "Event", type: isReady ? "Normal" : "Warning", reason, count: 1 },
    metadata: { namespace, name: `lanyard.${digest(uid, metadata.resourceVersion, reason)}` },
    involvedObject: { apiVersion: apiVersionOf(kind), kind, namespace, name, uid },
    message: message.slice(0, MAX_EVENT_MESSAGE),
    source: { component: "lanyard" },
    firstTimestamp: formatTime(now),
    lastTimestamp: formatTime(now),
  };
}

/** `job` is run again if the write fails. A resource that has changed since it was decided waits for the next poll. */
export async function answerResource(
  { pass, cluster, api }: KindContext,
  job: string,
  { meta, object }: { meta: ResourceMeta; object: CustomObject | undefined },
  answer: ResourceAnswer,
): Promise<void> {
  if (!object || !cluster.enforce || object.metadata.uid !== meta.uid) return;
  if (object.metadata.generation !== meta.generation) return;
  const status = changedStatus(meta, answer, object.status ?? {}, pass.now);
  if (!status) return;
  // An answer changes nobody's access, so a plan leaves it out.
  if (pass.dry) return void pass.records.outdated.add(job);

  const key = formatResource(meta);
  const change = { action: "update", kind: "status", key, drift: false } as const;
  const failure = await applyChange(pass, { job, change, enforced: true, unrecorded: true }, async () => {
    const event = eventFor(object, meta, answer, pass.now);
    const path = corePath("events", meta.namespace, event.metadata.name);
    // A namespace's quota may refuse it, and the status says the same.
    if (!isPassing(answer.verdict.reason)) await attempt(() => api.kube.save(path, event));
    await api.kube.saveStatus(resourcePath(meta), { ...object, status });
  });
  if (failure === "conflict") return pass.requeue.retry(job, "settling");
  if (typeof failure !== "object") return;
  pass.findings.raise(job, key, failure);
  pass.requeue.retryAfter(job, failure);
}
