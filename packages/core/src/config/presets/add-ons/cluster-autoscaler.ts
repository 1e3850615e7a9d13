import { actions, arns, CLUSTER_TAG, IN_REGION } from "../statements.ts";
import type { Preset } from "../types.ts";

export const clusterAutoscaler: Preset = {
  name: "cluster-autoscaler",
  description: "Cluster Autoscaler: resizes the cluster's Auto Scaling groups",
  serviceAccount: "kube-system/cluster-autoscaler",
  sources: [
    { document: "kubernetes/autoscaler: cluster-autoscaler/cloudprovider/aws/README.md", version: "370894fe9fdd" },
    {
      document: "terraform-aws-modules/terraform-aws-eks-pod-identity: cluster_autoscaler.tf",
      version: "066da8cead55",
    },
  ],
  note: "Auto Scaling groups need the tag k8s.io/cluster-autoscaler/<cluster> or kubernetes.io/cluster/<cluster>.",
  statements: [
    {
      actions: [
        ...actions(
          "autoscaling",
          "DescribeAutoScalingGroups",
          "DescribeAutoScalingInstances",
          "DescribeLaunchConfigurations",
          "DescribeScalingActivities",
          "DescribeTags",
        ),
        ...actions(
          "ec2",
          "DescribeImages",
          "DescribeInstanceTypes",
          "DescribeLaunchTemplateVersions",
          "GetInstanceTypesFromInstanceRequirements",
        ),
      ],
      resources: ["*"],
      conditions: IN_REGION,
    },
    { actions: ["eks:DescribeNodegroup"], resources: arns("eks", "nodegroup/{cluster}/*/*") },
    ...["k8s.io/cluster-autoscaler/{cluster}", CLUSTER_TAG].map((key) => ({
      actions: actions("autoscaling", "SetDesiredCapacity", "TerminateInstanceInAutoScalingGroup"),
      resources: arns("autoscaling", "autoScalingGroup:*"),
      conditions: { StringLike: { [`aws:ResourceTag/${key}`]: "*" } },
    })),
  ],
};
