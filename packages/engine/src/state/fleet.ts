/** What is known of the fleet as a whole: its clusters, its accounts and the deployed configuration. */

import type { Cluster, Tags } from "@lanyard/core";
import type { NodeRole } from "@lanyard/core/requests";
import type { Runtime } from "../runtime.ts";
import type { Key } from "./table.ts";

/** Its `tags` are the ones in force: the live ones, with the pins on top. */
export interface ClusterRecord extends Cluster {
  born: number;
  status: string;
  ready: boolean;
  pins: Tags;
  /** A pinned tag has changed, and that is not approved. */
  pinsDiffer: boolean;
  authMode: string;
  mode: "observe" | "enforce" | "unmanaged";
  backend: "entries" | "aws-auth";
  issuer?: string;
  /** The ARN of its OIDC provider, when there is one. */
  provider?: string;
  nodes: NodeRole[];
  /** Of the configuration and tags under which its requests were last reviewed. */
  fingerprint?: string;
  /** Removals are waiting for `lanyard approve`. */
  holding: boolean;
  /** When Lanyard first saw it. */
  seenAt: number;
}

export interface DeploymentRecord {
  configDigest: string;
  /** The file itself, so that commands need no copy of it. */
  configText: string;
  at: number;
  /** Set by `lanyard uninstall`: the functions do nothing until another configuration is deployed. */
  uninstalled?: boolean;
}

const FLEET = "fleet";

export const clusterKey = (arn: string): Key => ({ pk: FLEET, sk: `cluster#${arn}` });
/** When a cluster's or an account's sweep last finished. */
export const sweptKey = (scope: string): Key => ({ pk: FLEET, sk: `swept#${scope}` });
export const DEPLOYMENT: Key = { pk: FLEET, sk: "deployment" };
/** The same record, of the last `lanyard sync`, for a table that has no deployment. */
export const LAST_SYNC: Key = { pk: FLEET, sk: "sync" };

export async function knownClusters({ table }: Runtime): Promise<ClusterRecord[]> {
  return (await table.list<ClusterRecord>(FLEET, "cluster#")).map(({ data }) => data);
}

export async function sweepTimes({ table }: Runtime): Promise<Map<string, number>> {
  const items = await table.list<number>(FLEET, "swept#");
  return new Map(items.map(({ sk, data }) => [sk.slice("swept#".length), data]));
}
