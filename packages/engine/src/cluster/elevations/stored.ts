/** A cluster's elevations, as a pass reads and records them. */

import { DAY, principalKeyOfArn, sameData, type Verdict } from "@lanyard/core";
import {
  applyAnswers,
  closeElevation,
  type Elevation,
  type ElevationRequest,
  type ElevationTerms,
  isOpen,
  presentElevation,
  unreviewed,
} from "@lanyard/core/elevation";
import { inParallel, together } from "../../async.ts";
import { commitAhead } from "../../converge/commit.ts";
import type { Pass } from "../../converge/pass.ts";
import { verdictOf } from "../../errors.ts";
import { readElevationRequests, readElevations, saveElevation } from "../../state/elevations.ts";
import type { Reviewed } from "./review.ts";

/** One elevation in one pass. */
export interface Tracked extends Reviewed {
  /** Its principal's key. */
  job: string;
  request?: ElevationRequest;
  stored?: Elevation;
}

/** A request that no pass saw in time is over, and is not worth a place in the history. */
const UNSEEN_FOR = DAY;

const jobOf = ({ person }: ElevationTerms) => principalKeyOfArn(person.principal) ?? "";

const GONE = { reason: "Ended", message: "Its request is no longer in the table." } as const;

/** The terms are taken from a request once. After that it can only be answered or ended. */
export async function readTracked({ runtime, scope, now }: Pass): Promise<{ all: Tracked[]; problem?: Verdict }> {
  const [read, elevations] = await together([
    // What `elevate` wrote must not be able to hold up an expiry, or anyone else's access.
    readElevationRequests(runtime, scope).catch(verdictOf),
    readElevations(runtime, scope),
  ]);
  const problem = Array.isArray(read) ? undefined : read;
  const requests = new Map((Array.isArray(read) ? read : []).map(({ key, ...request }) => [request.id, request]));
  const known = elevations.map((stored): Tracked => {
    const request = requests.get(stored.id);
    requests.delete(stored.id);
    const isLost = !request && !problem && isOpen(stored);
    const elevation = isLost ? closeElevation(stored, GONE) : applyAnswers(stored, request, now);
    return { job: jobOf(stored), request, stored, elevation };
  });
  const unseen = [...requests.values()]
    .filter(({ requestedAt }) => requestedAt > now - UNSEEN_FOR)
    .map((request): Tracked => {
      const elevation = unreviewed({ ...request, requestedAt: Math.min(request.requestedAt, now) });
      return { job: jobOf(request), request, elevation: applyAnswers(elevation, request, now) };
    });
  return { all: [...known, ...unseen], problem };
}

/** `pending` is news only when someone is needed to approve. */
function isNews({ stored, elevation }: Tracked): boolean {
  if (elevation.state !== "pending") return elevation.state !== stored?.state;
  return elevation.cause === "AwaitingApproval" && stored?.cause !== elevation.cause;
}

/** The history goes first: a crash between the two repeats an entry, where the other order would lose it. */
export async function recordTracked(pass: Pass, all: Tracked[]): Promise<void> {
  const changed = all.filter(({ stored, elevation }) => !sameData(stored, elevation));
  const news = changed.filter(isNews);
  for (const { elevation } of news) pass.history.add({ type: "elevation", elevation: presentElevation(elevation) });
  if (news.length > 0) await commitAhead(pass);
  await inParallel(changed, ({ job, elevation }) => saveElevation(pass.records, job, elevation));
}
