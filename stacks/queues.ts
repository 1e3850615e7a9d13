import type { Deployment, QueueName } from "@lanyard/deployment";
import type { Place } from "./placement.ts";

export type Queues = Record<QueueName | "dead", aws.sqs.Queue>;

export function createQueues(place: Place, { deadLetterQueue, queues }: Deployment): Queues {
  const create = (id: keyof Queues, args: aws.sqs.QueueArgs) => {
    const { name, options } = place(id, "queue");
    return new aws.sqs.Queue(name, { ...args, sqsManagedSseEnabled: true }, options);
  };
  const dead = create("dead", deadLetterQueue);
  const live = queues.map(({ id, name, visibilityTimeoutSeconds, maxReceiveCount }) => {
    const redrivePolicy = $jsonStringify({ deadLetterTargetArn: dead.arn, maxReceiveCount });
    return [id, create(id, { name, visibilityTimeoutSeconds, redrivePolicy })];
  });
  return { dead, ...Object.fromEntries(live) };
}
