import type { Deployment } from "../deployment.ts";
import { tags } from "./common.ts";
import { call, expression, nested, reference, resource } from "./hcl.ts";

const urlOf = (queue: string) => reference("aws_sqs_queue", queue, "url");

export const queueBlocks = ({ deadLetterQueue, queues, queuePolicies }: Deployment): string[] => [
  resource("aws_sqs_queue", "dead", {
    name: deadLetterQueue.name,
    message_retention_seconds: deadLetterQueue.messageRetentionSeconds,
    sqs_managed_sse_enabled: true,
    tags,
  }),
  ...queues.flatMap(({ id, name, visibilityTimeoutSeconds, maxReceiveCount }) => [
    resource("aws_sqs_queue", id, {
      name,
      visibility_timeout_seconds: visibilityTimeoutSeconds,
      sqs_managed_sse_enabled: true,
      tags,
      // The next resource manages it.
      lifecycle: nested({ ignore_changes: [expression("redrive_policy")] }),
    }),
    resource("aws_sqs_queue_redrive_policy", id, {
      queue_url: urlOf(id),
      redrive_policy: call("jsonencode", {
        deadLetterTargetArn: reference("aws_sqs_queue", "dead", "arn"),
        maxReceiveCount,
      }),
    }),
  ]),
  ...queuePolicies.map(({ queue, policy }) =>
    resource("aws_sqs_queue_policy", queue, {
      queue_url: urlOf(queue),
      policy: call("jsonencode", policy),
      // So that no event is let in before its failures have somewhere to go.
      depends_on: queue === "dead" ? undefined : [reference("aws_sqs_queue_redrive_policy", queue)],
    }),
  ),
];
