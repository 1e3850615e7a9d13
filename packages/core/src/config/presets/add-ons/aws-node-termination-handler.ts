import { QUEUE } from "../resource-types.ts";
import { actions, arns, CLUSTER_TAG, IN_REGION } from "../statements.ts";
import type { Preset } from "../types.ts";

export const awsNodeTerminationHandler: Preset = {
  name: "aws-node-termination-handler",
  description: "The Node Termination Handler, in queue mode: drains nodes before they go",
  serviceAccount: "kube-system/aws-node-termination-handler",
  sources: [{ document: "aws/aws-node-termination-handler: README.md", version: "00b210e40305" }],
  note: "Auto Scaling groups need the tag kubernetes.io/cluster/<cluster>.",
  inputs: {
    queues: { type: "list", of: QUEUE, required: true, description: "the queue of termination notices" },
  },
  statements: [
    {
      actions: [...actions("autoscaling", "DescribeAutoScalingInstances", "DescribeTags"), "ec2:DescribeInstances"],
      resources: ["*"],
      conditions: IN_REGION,
    },
    {
      actions: ["autoscaling:CompleteLifecycleAction"],
      resources: arns("autoscaling", "autoScalingGroup:*"),
      conditions: { StringLike: { [`aws:ResourceTag/${CLUSTER_TAG}`]: "*" } },
    },
    { actions: actions("sqs", "DeleteMessage", "ReceiveMessage"), resources: ["<queues>"] },
  ],
};
