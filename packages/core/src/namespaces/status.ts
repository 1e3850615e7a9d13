/** An answer as a resource's `status`, in the form that `kubectl wait`, Flux and Argo CD read. */

import { sameData } from "../digest.ts";
import { REMEDIES, type Verdict } from "../reasons.ts";
import { formatTime } from "../time.ts";
import type { ResourceMeta } from "./types.ts";

export interface ResourceAnswer {
  verdict: Verdict;
  /** Of what the resource has in IAM. */
  arn?: string;
  /** Those that aws-iam-operator has for one kind only. */
  fields?: ResourceStatus;
}

interface Condition {
  type: "Ready" | "Reconciling" | "Stalled";
  status: "True" | "False";
  reason: string;
  message: string;
  observedGeneration?: number;
  lastTransitionTime: string;
}

export interface ResourceStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  roleArn?: string;
  /** These are aws-iam-operator's. */
  state?: "SYNC" | "OK" | "ERROR";
  message?: string;
  arn?: string;
  lastSyncAttempt?: string;
  ReadAssumeRolePolicyVersion?: string;
  loginProfileCreated?: boolean;
  loginProfileSecret?: { name: string; namespace: string };
  programmaticAccessCreated?: boolean;
  programmaticAccessSecret?: { name: string; namespace: string };
}

/** Well within what the definitions allow. */
const MAX_MESSAGE = 8192;

/** `isStalled`: waiting will not help. */
export function describeAnswer({ state, reason, message }: Verdict) {
  const isReady = state === "granted";
  return {
    isReady,
    isStalled: !isReady && state !== "pending",
    reason: isReady ? "Granted" : reason,
    message: isReady ? message : `${message.slice(0, MAX_MESSAGE)} Next: ${REMEDIES[reason]}`,
  };
}

/** The status to write, or nothing if `shown` says as much already. Only a time is ever taken from `shown`. */
export function changedStatus(
  { kind, generation: observedGeneration }: ResourceMeta,
  { verdict, arn, fields }: ResourceAnswer,
  shown: ResourceStatus,
  now: number,
): ResourceStatus | undefined {
  const { isReady, isStalled, reason, message } = describeAnswer(verdict);
  const condition = (type: Condition["type"], status: Condition["status"]): Condition => {
    const before = shown.conditions?.find((one) => one.type === type && one.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? formatTime(now);
    return { type, status, reason, message, observedGeneration, lastTransitionTime };
  };
  const conditions = isReady
    ? [condition("Ready", "True")]
    : [condition("Ready", "False"), condition(isStalled ? "Stalled" : "Reconciling", "True")];

  if (kind === "PodRole") {
    const status = { observedGeneration, conditions, roleArn: arn };
    return sameData(status, shown) ? undefined : status;
  }
  const state = isReady ? "OK" : isStalled ? "ERROR" : "SYNC";
  const status = { ...fields, observedGeneration, conditions, state, message, arn: arn ?? "" } as const;
  // The operator's own definitions have no conditions, so the API server drops them.
  const isShown = sameData({ ...status, lastSyncAttempt: shown.lastSyncAttempt }, { conditions, ...shown });
  return isShown ? undefined : { ...status, lastSyncAttempt: formatTime(now) };
}
