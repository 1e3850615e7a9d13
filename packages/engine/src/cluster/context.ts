import { sameData } from "@lanyard/core";
import type { Claim } from "@lanyard/core/plan";
import type { Check } from "../converge/check.ts";
import { commitAhead } from "../converge/commit.ts";
import type { Pass } from "../converge/pass.ts";
import { type ClusterRecord, saveCluster } from "../state/fleet.ts";
import { clusterApi } from "./api.ts";
import type { KindContext } from "./kinds/kind.ts";
import { type ClusterKinds, clusterKinds } from "./kinds/list.ts";

/** One cluster, as one pass finds it. */
export interface ClusterContext extends KindContext {
  kinds: ClusterKinds;
  /** What the table should say of it. */
  record: ClusterRecord;
  /** What the table did say. */
  stored?: ClusterRecord;
}

/** The same cluster for another pass, which shares what has been read. */
export const withPass = (context: ClusterContext, pass: Pass, api = context.api): ClusterContext =>
  createContext({ ...context, pass, api });

/** For looking at all of a cluster. It starts its reads afresh. */
export const withBulkReads = (context: ClusterContext, pass = context.pass): ClusterContext =>
  withPass(context, pass, clusterApi(pass, context.cluster, context.api.kube, { inBulk: true }));

export function createContext(parts: Omit<ClusterContext, "kinds">): ClusterContext {
  const context = { ...parts, pass: { ...parts.pass, clusterCreatedAt: parts.cluster.createdAt } };
  return { ...context, kinds: clusterKinds(context) };
}

export async function updateRecord(context: ClusterContext, changes: Partial<ClusterRecord> = {}): Promise<void> {
  context.record = { ...context.record, ...changes };
  if (sameData(context.stored, context.record)) return;
  await commitAhead(context.pass);
  await saveCluster(context.pass.records, context.record);
}

/** It is given the cluster's claims. */
export type ClusterCheck = Check<ClusterContext & { claims: Claim[] }>;
