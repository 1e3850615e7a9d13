/** The short forms that presets are written in. */

import type { BoundaryException, PresetStatement } from "./types.ts";

export const actions = (service: string, ...names: string[]): string[] => names.map((name) => `${service}:${name}`);

/** In the cluster's own account and region. */
export const arns = (service: string, ...resources: string[]): string[] =>
  resources.map((resource) => `arn:{partition}:${service}:{region}:{account}:${resource}`);

export const iamArn = (resource: string): string => `arn:{partition}:iam::{account}:${resource}`;

/** A snapshot's ARN names no account. */
export const SNAPSHOTS = "arn:{partition}:ec2:{region}::snapshot/*";

export const IN_REGION = { StringEquals: { "aws:RequestedRegion": "{region}" } };

/** For Auto Scaling groups, instances and security groups. Its value is `owned` or `shared`. */
export const CLUSTER_TAG = "kubernetes.io/cluster/{cluster}";

export const serviceLinkedRole = (service: string, why: string): BoundaryException => ({
  why,
  actions: ["iam:CreateServiceLinkedRole"],
  resource: `role/aws-service-role/${service}/*`,
  only: { key: "iam:AWSServiceName", like: [service] },
});

/** Allows exactly what the exception lets through. */
export const allowing = ({ actions, resource, only }: BoundaryException): PresetStatement => ({
  actions,
  resources: [iamArn(resource)],
  ...(only && { conditions: { StringLike: { [only.key]: only.like } } }),
});

/** EBS uses a key through grants that the caller makes. */
export const USE_KEYS_FOR_VOLUMES: PresetStatement[] = [
  {
    actions: actions("kms", "CreateGrant", "ListGrants", "RevokeGrant"),
    resources: ["<kmsKeys>"],
    conditions: { Bool: { "kms:GrantIsForAWSResource": "true" } },
  },
  {
    actions: actions("kms", "Encrypt", "Decrypt", "ReEncrypt*", "GenerateDataKey*", "DescribeKey"),
    resources: ["<kmsKeys>"],
  },
];
