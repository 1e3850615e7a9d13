import { QUEUE, ROLE } from "../resource-types.ts";
import { actions, allowing, arns, CLUSTER_TAG, IN_REGION, iamArn, SNAPSHOTS } from "../statements.ts";
import type { BoundaryException, Preset } from "../types.ts";

const ec2 = (...names: string[]) => actions("ec2", ...names);
/** In any account, since subnets and capacity can be shared. */
const inRegion = (...types: string[]) => types.map((type) => `arn:{partition}:ec2:{region}:*:${type}/*`);
const LAUNCHED = inRegion(
  "fleet",
  "instance",
  "launch-template",
  "network-interface",
  "spot-instances-request",
  "volume",
);
const LAUNCHES = ["CreateFleet", "CreateLaunchTemplate", "RunInstances"];

const NODE_POOL = "karpenter.sh/nodepool";
const NODE_CLASS = "karpenter.k8s.aws/ec2nodeclass";
const REGION = "topology.kubernetes.io/region";
const NAMES_CLUSTER = { "aws:RequestTag/eks:eks-cluster-name": "{cluster}" };
const REQUESTED = { [`aws:RequestTag/${CLUSTER_TAG}`]: "owned", ...NAMES_CLUSTER };
const OWNED = { [`aws:ResourceTag/${CLUSTER_TAG}`]: "owned" };

const NEW_NODE = { StringEquals: REQUESTED, StringLike: { [`aws:RequestTag/${NODE_POOL}`]: "*" } };
const OWN_NODE = { StringEquals: OWNED, StringLike: { [`aws:ResourceTag/${NODE_POOL}`]: "*" } };
const NEW_PROFILE = {
  StringEquals: { ...REQUESTED, [`aws:RequestTag/${REGION}`]: "{region}" },
  StringLike: { [`aws:RequestTag/${NODE_CLASS}`]: "*" },
};
const OWN_PROFILE = {
  StringEquals: { ...OWNED, [`aws:ResourceTag/${REGION}`]: "{region}" },
  StringLike: { [`aws:ResourceTag/${NODE_CLASS}`]: "*" },
};

const PROFILES = "instance-profile/*";
const EDIT_PROFILE = actions(
  "iam",
  "AddRoleToInstanceProfile",
  "DeleteInstanceProfile",
  "RemoveRoleFromInstanceProfile",
);
const PASS_NODE_ROLE: BoundaryException = {
  why: "Nodes run as the node role",
  actions: ["iam:PassRole"],
  resource: "role/*",
  // China uses both names.
  only: { key: "iam:PassedToService", like: ["ec2.amazonaws.com", "ec2.amazonaws.com.cn"] },
};

export const karpenter: Preset = {
  name: "karpenter",
  description: "Karpenter: launches and ends the cluster's nodes",
  serviceAccount: "kube-system/karpenter",
  sources: [
    { document: "aws/karpenter-provider-aws: getting-started-with-karpenter/cloudformation.yaml", version: "v1.12" },
  ],
  note: "It makes neither the node role nor the queue. For Spot, the account needs the service-linked role AWSServiceRoleForEC2Spot.",
  inputs: {
    nodeRoles: { type: "list", of: ROLE, required: true, description: "the roles that its nodes run as" },
    queues: { type: "list", of: QUEUE, description: "the interruption queue" },
  },
  statements: [
    {
      actions: ec2(
        "DescribeCapacityReservations",
        "DescribeImages",
        "DescribeInstances",
        "DescribeInstanceStatus",
        "DescribeInstanceTypeOfferings",
        "DescribeInstanceTypes",
        "DescribeLaunchTemplates",
        "DescribePlacementGroups",
        "DescribeSecurityGroups",
        "DescribeSpotPriceHistory",
        "DescribeSubnets",
      ),
      resources: ["*"],
      conditions: IN_REGION,
    },
    { actions: ["iam:ListInstanceProfiles", "pricing:GetProducts"], resources: ["*"] },
    { actions: ["ssm:GetParameter"], resources: ["arn:{partition}:ssm:{region}::parameter/aws/service/*"] },
    { actions: ["eks:DescribeCluster"], resources: arns("eks", "cluster/{cluster}") },
    {
      actions: ["arc-zonal-shift:GetManagedResource"],
      resources: ["*"],
      conditions: { StringEquals: { "arc-zonal-shift:ResourceIdentifier": arns("eks", "cluster/{cluster}") } },
    },
    { actions: actions("sqs", "DeleteMessage", "GetQueueUrl", "ReceiveMessage"), resources: ["<queues>"] },

    {
      actions: ec2("CreateFleet", "RunInstances"),
      resources: [
        "arn:{partition}:ec2:{region}::image/*",
        SNAPSHOTS,
        ...inRegion("capacity-reservation", "placement-group", "security-group", "subnet"),
      ],
    },
    { actions: ec2(...LAUNCHES), resources: LAUNCHED, conditions: NEW_NODE },
    {
      actions: ec2("CreateTags"),
      resources: LAUNCHED,
      conditions: { ...NEW_NODE, StringEquals: { ...REQUESTED, "ec2:CreateAction": LAUNCHES } },
    },
    {
      actions: ec2("CreateFleet", "DeleteLaunchTemplate", "RunInstances"),
      resources: inRegion("launch-template"),
      conditions: OWN_NODE,
    },
    { actions: ec2("TerminateInstances"), resources: inRegion("instance"), conditions: OWN_NODE },
    {
      actions: ec2("CreateTags"),
      resources: inRegion("instance"),
      conditions: {
        ...OWN_NODE,
        StringEqualsIfExists: NAMES_CLUSTER,
        "ForAllValues:StringEquals": { "aws:TagKeys": ["eks:eks-cluster-name", "karpenter.sh/nodeclaim", "Name"] },
      },
    },

    { ...allowing(PASS_NODE_ROLE), resources: ["<nodeRoles>"] },
    { actions: ["iam:GetInstanceProfile"], resources: [iamArn(PROFILES)] },
    { actions: ["iam:CreateInstanceProfile"], resources: [iamArn(PROFILES)], conditions: NEW_PROFILE },
    {
      actions: ["iam:TagInstanceProfile"],
      resources: [iamArn(PROFILES)],
      conditions: {
        StringEquals: { ...NEW_PROFILE.StringEquals, ...OWN_PROFILE.StringEquals },
        StringLike: { ...NEW_PROFILE.StringLike, ...OWN_PROFILE.StringLike },
      },
    },
    { actions: EDIT_PROFILE, resources: [iamArn(PROFILES)], conditions: OWN_PROFILE },
  ],
  exceptions: [
    PASS_NODE_ROLE,
    {
      why: "It makes an instance profile for each node class",
      actions: ["iam:CreateInstanceProfile"],
      resource: PROFILES,
      only: { key: `aws:RequestTag/${NODE_CLASS}`, like: ["*"] },
    },
    {
      why: "It keeps the instance profiles that it made",
      actions: [...EDIT_PROFILE, "iam:TagInstanceProfile"],
      resource: PROFILES,
      only: { key: `aws:ResourceTag/${NODE_CLASS}`, like: ["*"] },
    },
  ],
};
