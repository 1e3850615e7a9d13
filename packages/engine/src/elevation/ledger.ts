/** Every request with what has come of it, as far as the table can tell. */

import {
  applyAnswers,
  awaitingApproval,
  closeElevation,
  type Elevation,
  type ElevationRequest,
  isOpen,
  needsApproval,
  rulesCovering,
  UNREVIEWED,
  unreviewed,
} from "@lanyard/core/elevation";
import { together } from "../async.ts";
import type { Runtime } from "../runtime.ts";
import { readElevationRequests, readElevations, type StoredRequest } from "../state/elevations.ts";
import { type ClusterRecord, knownClusters } from "../state/fleet.ts";

export interface LedgerEntry {
  request: StoredRequest;
  elevation: Elevation;
}

export interface Ledger {
  fleet: ClusterRecord[];
  /** Oldest first. */
  entries: LedgerEntry[];
}

/** What is granted is shown so until `reconcile` has removed its binding, or its cluster has gone. */
function currentState(
  { config, now }: Runtime,
  request: ElevationRequest,
  fleet: ClusterRecord[],
  stored?: Elevation,
): Elevation {
  const elevation = stored ?? unreviewed(request);
  const cluster = fleet.find(
    ({ arn, createdAt }) => arn === elevation.cluster && createdAt === elevation.clusterCreatedAt,
  );
  if (cluster && elevation.stillBound) {
    const message = `${elevation.message} Lanyard could not remove the access yet: ${elevation.stillBound}`;
    return { ...elevation, state: "granted", cause: "RevocationFailing", message };
  }
  if (!isOpen(elevation)) return elevation;
  if (!cluster)
    return closeElevation(elevation, { reason: "ClusterNotFound", message: "Its cluster has been deleted." });
  const next = applyAnswers(elevation, request, now());
  if (elevation.state === "granted" && !isOpen(next))
    return { ...elevation, endedBy: next.endedBy, message: `${next.message} Lanyard is removing the access.` };
  if (next.state !== "pending" || next.approver) return next;
  if (request.answer) return { ...next, ...UNREVIEWED, approver: request.answer.by };
  const rules = rulesCovering(config, cluster, next);
  return rules.length > 0 && needsApproval(rules) ? awaitingApproval(next, rules) : next;
}

export async function readLedger(runtime: Runtime): Promise<Ledger> {
  const [fleet, requests, elevations] = await together([
    knownClusters(runtime),
    readElevationRequests(runtime),
    readElevations(runtime),
  ]);
  const stored = new Map(elevations.map((elevation) => [elevation.id, elevation]));
  const entries = requests
    .toSorted((a, b) => a.requestedAt - b.requestedAt)
    .map(({ key, ...request }) => ({
      request: { ...request, key },
      elevation: currentState(runtime, request, fleet, stored.get(request.id)),
    }));
  return { fleet, entries };
}
