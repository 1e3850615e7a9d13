import { SECURITY_GROUP, TARGET_GROUP } from "../resource-types.ts";
import { actions, allowing, arns, CLUSTER_TAG, IN_REGION, serviceLinkedRole } from "../statements.ts";
import type { Preset } from "../types.ts";

const OWNER_TAG = "elbv2.k8s.aws/cluster";
const REQUESTED = { [`aws:RequestTag/${OWNER_TAG}`]: "{cluster}" };
const OWNED = { [`aws:ResourceTag/${OWNER_TAG}`]: "{cluster}" };
/** DeleteTags with no keys deletes them all. */
const KEEPS_OWNER = {
  "ForAnyValue:StringLike": { "aws:TagKeys": "*" },
  "ForAllValues:StringNotEquals": { "aws:TagKeys": OWNER_TAG },
};

const elb = (...names: string[]) => actions("elasticloadbalancing", ...names);
const LOAD_BALANCERS = arns("elasticloadbalancing", "loadbalancer/app/*", "loadbalancer/net/*");
const TARGET_GROUPS = arns("elasticloadbalancing", "targetgroup/*");
const LISTENERS = arns("elasticloadbalancing", "listener/*", "listener-rule/*");
const SECURITY_GROUPS = arns("ec2", "security-group/*");
const EDIT_INGRESS = actions("ec2", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress");
const EDIT_TARGETS = elb("DeregisterTargets", "ModifyTargetGroup", "ModifyTargetGroupAttributes", "RegisterTargets");

const LINKED_ROLE = serviceLinkedRole(
  "elasticloadbalancing.amazonaws.com",
  "Elastic Load Balancing makes its service-linked role with the first load balancer",
);

export const awsLoadBalancerController: Preset = {
  name: "aws-load-balancer-controller",
  description: "The AWS Load Balancer Controller: manages load balancers for Ingresses, Services and Gateways",
  serviceAccount: "kube-system/aws-load-balancer-controller",
  sources: [
    {
      document: "kubernetes-sigs/aws-load-balancer-controller: docs/install/iam_policy_eusc.json",
      version: "62537af7e139",
    },
  ],
  note: "The controller's --cluster-name must be the cluster's name. List the target groups that it did not make, and the security groups of nodes or pods that lack the tag kubernetes.io/cluster/<cluster>.",
  inputs: {
    targetGroups: {
      type: "list",
      of: TARGET_GROUP,
      description: "target groups made elsewhere, for TargetGroupBindings",
    },
    securityGroups: { type: "list", of: SECURITY_GROUP, description: "untagged security groups whose rules it edits" },
  },
  statements: [
    {
      actions: [
        ...actions("acm", "DescribeCertificate", "ListCertificates"),
        "cognito-idp:DescribeUserPoolClient",
        ...actions(
          "ec2",
          "DescribeAccountAttributes",
          "DescribeAddresses",
          "DescribeAvailabilityZones",
          "DescribeCoipPools",
          "DescribeInstances",
          "DescribeInternetGateways",
          "DescribeIpamPools",
          "DescribeNetworkInterfaces",
          "DescribeRouteTables",
          "DescribeSecurityGroups",
          "DescribeSubnets",
          "DescribeTags",
          "DescribeVpcPeeringConnections",
          "DescribeVpcs",
          "GetCoipPoolUsage",
          "GetSecurityGroupsForVpc",
          "ValidateSecurityGroupQuotasForInterface",
        ),
        "elasticloadbalancing:Describe*",
        ...actions("iam", "GetServerCertificate", "ListServerCertificates"),
      ],
      resources: ["*"],
    },
    {
      actions: [
        "elasticloadbalancing:SetWebAcl",
        ...actions("shield", "CreateProtection", "DeleteProtection", "DescribeProtection", "GetSubscriptionState"),
        ...["waf-regional", "wafv2"].flatMap((waf) =>
          actions(waf, "AssociateWebACL", "DisassociateWebACL", "GetWebACL", "GetWebACLForResource"),
        ),
      ],
      resources: ["*"],
    },
    allowing(LINKED_ROLE),

    // A shared VPC belongs to another account.
    { actions: ["ec2:CreateSecurityGroup"], resources: ["arn:{partition}:ec2:{region}:*:vpc/*"] },
    { actions: ["ec2:CreateSecurityGroup"], resources: SECURITY_GROUPS, conditions: { StringEquals: REQUESTED } },
    {
      actions: ["ec2:CreateTags"],
      resources: SECURITY_GROUPS,
      conditions: { StringEquals: { ...REQUESTED, "ec2:CreateAction": "CreateSecurityGroup" } },
    },
    {
      actions: [...EDIT_INGRESS, "ec2:DeleteSecurityGroup"],
      resources: SECURITY_GROUPS,
      conditions: { StringEquals: OWNED },
    },
    {
      actions: EDIT_INGRESS,
      resources: SECURITY_GROUPS,
      conditions: { StringLike: { [`aws:ResourceTag/${CLUSTER_TAG}`]: "*" } },
    },
    { actions: EDIT_INGRESS, resources: ["<securityGroups>"] },

    {
      actions: elb("CreateLoadBalancer", "CreateTargetGroup"),
      resources: ["*"],
      conditions: { StringEquals: { ...REQUESTED, ...IN_REGION.StringEquals } },
    },
    {
      actions: elb("AddTags"),
      resources: [...LOAD_BALANCERS, ...TARGET_GROUPS],
      conditions: {
        StringEquals: {
          ...REQUESTED,
          "elasticloadbalancing:CreateAction": ["CreateLoadBalancer", "CreateTargetGroup"],
        },
      },
    },
    {
      actions: [
        ...elb(
          "CreateListener",
          "DeleteLoadBalancer",
          "DeleteTargetGroup",
          "ModifyCapacityReservation",
          "ModifyIpPools",
          "ModifyLoadBalancerAttributes",
          "SetIpAddressType",
          "SetSecurityGroups",
          "SetSubnets",
        ),
        ...EDIT_TARGETS,
      ],
      resources: [...LOAD_BALANCERS, ...TARGET_GROUPS],
      conditions: { StringEquals: OWNED },
    },
    { actions: EDIT_TARGETS, resources: ["<targetGroups>"] },
    {
      actions: [...elb("AddTags", "RemoveTags"), ...actions("ec2", "CreateTags", "DeleteTags")],
      resources: [...LOAD_BALANCERS, ...TARGET_GROUPS, ...SECURITY_GROUPS],
      conditions: { StringEquals: OWNED, ...KEEPS_OWNER },
    },
    // The controller can be told not to tag listeners and rules, so only those of another cluster are kept from it.
    {
      actions: elb(
        "AddListenerCertificates",
        "AddTags",
        "CreateRule",
        "DeleteListener",
        "DeleteRule",
        "ModifyListener",
        "ModifyRule",
        "RemoveListenerCertificates",
        "RemoveTags",
        "SetRulePriorities",
      ),
      resources: LISTENERS,
      conditions: { StringEqualsIfExists: OWNED },
    },
    {
      actions: elb("ModifyListenerAttributes"),
      resources: arns("elasticloadbalancing", "listener/*"),
      conditions: { StringEquals: OWNED },
    },
  ],
  exceptions: [LINKED_ROLE],
};
