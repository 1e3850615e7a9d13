import { SECURITY_GROUP, TARGET_GROUP } from "../resource-types.ts";
import { actions, arns, CLUSTER_TAG, IN_REGION } from "../statements.ts";
import type { Preset } from "../types.ts";

const EDIT_INGRESS = actions("ec2", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress");

export const awsLoadBalancerControllerTargetGroups: Preset = {
  name: "aws-load-balancer-controller-target-groups",
  description: "The AWS Load Balancer Controller, for TargetGroupBindings only",
  serviceAccount: "kube-system/aws-load-balancer-controller",
  sources: [
    { document: "terraform-aws-modules/terraform-aws-eks-pod-identity: aws_lb_controller.tf", version: "c924c62154d0" },
  ],
  note: "List the security groups of nodes or pods that lack the tag kubernetes.io/cluster/<cluster>.",
  inputs: {
    targetGroups: { type: "list", of: TARGET_GROUP, required: true, description: "the target groups that it fills" },
    securityGroups: { type: "list", of: SECURITY_GROUP, description: "untagged security groups whose rules it edits" },
  },
  statements: [
    {
      actions: [
        ...actions("ec2", "DescribeInstances", "DescribeSecurityGroups", "DescribeVpcs"),
        ...actions("elasticloadbalancing", "DescribeTargetGroups", "DescribeTargetHealth"),
      ],
      resources: ["*"],
      conditions: IN_REGION,
    },
    {
      actions: actions(
        "elasticloadbalancing",
        "DeregisterTargets",
        "ModifyTargetGroup",
        "ModifyTargetGroupAttributes",
        "RegisterTargets",
      ),
      resources: ["<targetGroups>"],
    },
    {
      actions: EDIT_INGRESS,
      resources: arns("ec2", "security-group/*"),
      conditions: { StringLike: { [`aws:ResourceTag/${CLUSTER_TAG}`]: "*" } },
    },
    { actions: EDIT_INGRESS, resources: ["<securityGroups>"] },
  ],
};
