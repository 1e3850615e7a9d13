/** `elevate` may not write a cluster's jobs. It leaves one in its own scope, and `reconcile` hands that on. */

import { randomUUID } from "node:crypto";
import { MINUTE, parseClusterArn, parsePrincipalKey, principalKeyOfArn } from "@lanyard/core";
import type { ElevationTerms } from "@lanyard/core/elevation";
import type { Pass } from "../converge/pass.ts";
import { messageOf } from "../errors.ts";
import type { Runtime } from "../runtime.ts";
import { elevateScope } from "../state/elevations.ts";
import { enqueue, type Job, saveJobs } from "../state/jobs.ts";

/** Longer than the function can run. */
const AFTER_A_CRASH = MINUTE;

/** The job is saved before the write too, for later, so that a write is acted on even if the function then dies. */
export async function recordAndWake<T>(runtime: Runtime, terms: ElevationTerms, write: () => Promise<T>): Promise<T> {
  const name = [terms.cluster, principalKeyOfArn(terms.person.principal), randomUUID()].join(" ");
  const job = { scope: elevateScope(runtime), name };
  await saveJobs(runtime, [{ ...job, at: runtime.now() + AFTER_A_CRASH }]);
  const result = await write();
  await enqueue(runtime, [job]).catch((error) =>
    runtime.observer.log("warn", "A call is recorded, and waits for the next tick", { error: messageOf(error) }),
  );
  return result;
}

/** A job only says where to look, so one that is forged costs a read. */
export async function relayElevationJobs(pass: Pass, jobs: Job[]): Promise<Job[]> {
  for (const job of jobs) {
    const [scope = "", name = ""] = job.name.split(" ");
    // As a revocation, since it may be one, and so that it goes before a burst of tags.
    if (parseClusterArn(scope) && parsePrincipalKey(name)) pass.requeue.add({ scope, name, revokes: true });
  }
  return jobs;
}
