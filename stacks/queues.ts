import type { Target } from "@lanyard/deployment";
import { type FunctionName, type QueueName, queueName, TIMEOUTS } from "@lanyard/deployment";
import { logicalName } from "./naming.ts";

export type Queues = Record<QueueName | "dead", aws.sqs.Queue>;

/**
 * Who reads each queue. Rate limits are kept by each process, so `concurrency` is what bounds the calls to IAM
 * and EKS. The sweep's is low enough to leave room for events even under a new account's quota of 10.
 */
export const CONSUMERS: Record<QueueName, { reader: FunctionName; batchSize: number; concurrency: number }> = {
  events: { reader: "route", batchSize: 10, concurrency: 5 },
  work: { reader: "reconcile", batchSize: 1, concurrency: 20 },
  sweep: { reader: "reconcile", batchSize: 1, concurrency: 4 },
};

const FOURTEEN_DAYS = 14 * 86_400;

export function createQueues({ stage }: Target): Queues {
  const queue = (name: keyof Queues, args: aws.sqs.QueueArgs) =>
    new aws.sqs.Queue(logicalName(name, "queue"), {
      name: queueName(stage, name),
      sqsManagedSseEnabled: true,
      ...args,
    });
  const dead = queue("dead", { messageRetentionSeconds: FOURTEEN_DAYS });
  // Both figures are the least that Lambda's guide advises.
  const live = (name: QueueName) =>
    queue(name, {
      visibilityTimeoutSeconds: 6 * TIMEOUTS[CONSUMERS[name].reader],
      redrivePolicy: $jsonStringify({ deadLetterTargetArn: dead.arn, maxReceiveCount: 5 }),
    });
  return { dead, events: live("events"), work: live("work"), sweep: live("sweep") };
}
