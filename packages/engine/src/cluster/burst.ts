/** Every row shares aws-auth, and each write is reloaded by the cluster, so a burst of grants is gathered first. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Pass } from "../converge/pass.ts";
import { readCluster } from "../state/fleet.ts";
import type { Job } from "../state/jobs.ts";
import type { Lease } from "../state/lease.ts";

/** A burst is over once nothing has come for this long. */
const LULL = 1500;
/** The longest that a revocation which comes meanwhile goes unseen. */
const PAUSE = 250;
const MOST_PAUSES = 40;

const pausesOf = new WeakMap<Lease, number>();

/** Whether events are giving jobs one after another, and none of the jobs may be taking access away. */
function areArriving(jobs: Job[], now: number): boolean {
  const times = new Set(jobs.flatMap(({ actor, attempts, dueAt }) => (actor && !attempts ? dueAt : [])));
  return times.size > 1 && now - Math.max(...times) < LULL && !jobs.some(({ revokes }) => revokes);
}

/** True after a short pause for more jobs, which the caller should then read again. */
export async function pausedForBurst({ runtime, scope, lease, now }: Pass, jobs: Job[], batch: number) {
  if (!lease) return false;
  const pauses = pausesOf.get(lease) ?? 0;
  const worthIt =
    pauses < MOST_PAUSES &&
    jobs.length < batch &&
    areArriving(jobs, now) &&
    (await readCluster(runtime, scope))?.backend === "aws-auth";
  pausesOf.set(lease, worthIt ? pauses + 1 : 0);
  if (worthIt) await sleep(PAUSE);
  return worthIt;
}
