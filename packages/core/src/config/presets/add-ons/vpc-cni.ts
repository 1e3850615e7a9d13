import { actions, arns, IN_REGION } from "../statements.ts";
import type { Preset } from "../types.ts";

const LOG_GROUP = "log-group:/aws/eks/{cluster}/*";

export const vpcCni: Preset = {
  name: "vpc-cni",
  description: "The VPC CNI: gives pods their addresses",
  serviceAccount: "kube-system/aws-node",
  sources: [
    { document: "AWS managed policy AmazonEKS_CNI_Policy", version: "v6" },
    { document: "aws/amazon-vpc-cni-k8s: docs/iam-policy.md", version: "25cb98df300c" },
    { document: "terraform-aws-modules/terraform-aws-eks-pod-identity: aws_vpc_cni.tf", version: "14df539d420c" },
  ],
  inputs: {
    ipv6: { type: "flag", default: false, description: "whether the cluster uses IPv6 in place of IPv4" },
    networkPolicyLogs: {
      type: "flag",
      default: false,
      description: "whether it sends network policy logs to CloudWatch",
    },
  },
  policies: [{ name: "AmazonEKS_CNI_Policy", unless: "ipv6" }],
  statements: [
    {
      when: "ipv6",
      actions: actions(
        "ec2",
        "DescribeInstances",
        "DescribeInstanceTypes",
        "DescribeNetworkInterfaces",
        "DescribeSecurityGroups",
        "DescribeSubnets",
        "DescribeTags",
      ),
      resources: ["*"],
      conditions: IN_REGION,
    },
    {
      when: "ipv6",
      actions: actions("ec2", "AssignIpv6Addresses", "CreateTags"),
      resources: arns("ec2", "network-interface/*"),
    },
    { when: "networkPolicyLogs", actions: ["logs:DescribeLogGroups"], resources: ["*"], conditions: IN_REGION },
    { when: "networkPolicyLogs", actions: ["logs:CreateLogGroup"], resources: arns("logs", LOG_GROUP) },
    // The cluster's audit log is in the same group.
    {
      when: "networkPolicyLogs",
      actions: actions("logs", "CreateLogStream", "PutLogEvents"),
      resources: arns("logs", `${LOG_GROUP}:log-stream:aws-network-policy-agent-audit-*`),
    },
  ],
};
