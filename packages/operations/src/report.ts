/** The whole fleet at one moment, for an audit. */

import { DAY } from "@lanyard/core";
import type { Status } from "@lanyard/core/requests";
import { inParallel, type Runtime, verdictOf } from "@lanyard/engine";
import { type Access, listAccess, statusToAccess } from "./access.ts";
import { type Connection, RUNTIME } from "./connection.ts";
import { readFleetHistory } from "./history.ts";
import { listAllClusters, openClusterByName } from "./resolve.ts";
import { type FleetStatus, readFleetStatus } from "./status.ts";

/** How far back repairs are listed, and how far ahead an end counts as soon. */
export const HORIZON = 7 * DAY;

export interface ClusterReport {
  arn: string;
  /** Absent until a sweep has seen it. */
  record?: FleetStatus["clusters"][number];
  /** Unless it is `all`, there may be access that is not listed. */
  read: "all" | "part" | "nothing";
  /** Where nothing could be read, what the table says that Lanyard granted. */
  access: Access[];
  notes: string[];
}

export type FleetReport = Awaited<ReturnType<typeof readFleetReport>>;

async function readCluster(runtime: Runtime, arn: string, requests: Status[]): Promise<Omit<ClusterReport, "arn">> {
  try {
    const context = await openClusterByName(runtime, arn);
    const { access, notes, unread } = await listAccess(context);
    const isWhole = unread.length === 0 && (context.cluster.hasKubernetes || !context.cluster.hasAwsAuth);
    return { read: isWhole ? "all" : "part", access, notes };
  } catch (error) {
    const granted = requests.filter(({ cluster, state }) => cluster === arn && state === "granted");
    const note = "From Lanyard's own records, since the cluster could not be read.";
    const access = granted.map((status) => ({ ...statusToAccess(status), note }));
    return { read: "nothing", access, notes: [verdictOf(error).message] };
  }
}

export async function readFleetReport({ [RUNTIME]: runtime }: Connection, progress?: (cluster: string) => void) {
  // The regions whose clusters could not be listed.
  const unlisted: string[] = [];
  const [status, history, arns] = await Promise.all([
    readFleetStatus(runtime),
    readFleetHistory(runtime, { since: runtime.now() - HORIZON }),
    listAllClusters(runtime, (_, message) => unlisted.push(message)),
  ]);
  const { requests, findings } = status;
  const records = new Map(status.clusters.map((record) => [record.arn, record]));
  const clusters = await inParallel(arns, async (arn) => {
    progress?.(arn);
    return { arn, record: records.get(arn), ...(await readCluster(runtime, arn, requests)) };
  });
  const repairs = history.flatMap((entry) => (entry.type === "change" && entry.change.drift ? entry : []));
  return { clusters, unlisted, requests, findings, repairs };
}
