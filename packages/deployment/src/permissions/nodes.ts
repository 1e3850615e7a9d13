import type { Statement } from "@lanyard/core/documents";
import type { Target } from "../target.ts";
import { allow } from "./statements.ts";

export function discoverNodes({ partition }: Target, account: string): Statement[] {
  const eks = (...types: string[]) => types.map((type) => `arn:${partition}:eks:*:${account}:${type}/*`);
  return [
    ...allow("eks", ["ListNodegroups", "ListFargateProfiles"], eks("cluster")),
    ...allow("eks", ["DescribeNodegroup", "DescribeFargateProfile"], eks("nodegroup", "fargateprofile")),
    ...allow("iam", ["GetInstanceProfile"], [`arn:${partition}:iam::${account}:instance-profile/*`]),
    ...allow("ec2", ["DescribeInstances", "DescribeLaunchTemplateVersions"], ["*"]),
    ...allow("autoscaling", ["DescribeAutoScalingGroups", "DescribeLaunchConfigurations"], ["*"]),
    ...allow("ssm", ["DescribeInstanceInformation"], ["*"]),
  ];
}
