import type { ResourceType } from "./types.ts";

const local = (service: string, type: string) => `arn:{partition}:${service}:{region}:{account}:${type}`;
const UUID = "[\\da-f]{8}(-[\\da-f]{4}){3}-[\\da-f]{12}";
const SOME_UUID = "1234abcd-12ab-34cd-56ef-1234567890ab";

export const HOSTED_ZONE: ResourceType = {
  noun: "a hosted zone's id",
  example: "Z0123456789ABCDEFGHIJ",
  arn: "arn:{partition}:route53:::hostedzone/",
  name: /^Z[A-Z\d]{7,31}$/,
  normal: (typed) => /^(?:\/?hostedzone\/)?(z\w+)$/i.exec(typed)?.[1]?.toUpperCase() ?? typed,
};

/** No patterns: anyone can make a bucket whose name matches one. */
export const BUCKET: ResourceType = {
  noun: "a bucket's name",
  example: "acme-data-{account}",
  arn: "arn:{partition}:s3:::",
  name: /^(?!.*--x-s3$)[a-z\d][a-z\d.-]{1,61}[a-z\d]$/,
  normal: (typed) => typed.replace(/^s3:\/\/|\/$/g, ""),
};

export const DIRECTORY_BUCKET: ResourceType = {
  noun: "a directory bucket's name",
  example: "scratch--use1-az4--x-s3",
  arn: local("s3express", "bucket/"),
  name: /^[a-z\d][a-z\d-]{1,56}--x-s3$/,
};

/** It ends with a slash, so that `prod` does not reach `prod-eu`. */
export const KEY_PREFIX: ResourceType = {
  noun: "a folder in a bucket",
  example: "backups/{cluster}",
  arn: "",
  name: /^([\w!.'()=+@-]+\/)+$/,
  normal: (typed) => `${typed.replace(/^\/|\/$/g, "")}/`,
};

export const KMS_KEY: ResourceType = {
  noun: "a KMS key's id (a policy cannot name a key by its alias)",
  example: SOME_UUID,
  arn: local("kms", "key/"),
  name: new RegExp(`^(${UUID}|mrk-[\\da-f]{32})$`),
};

export const QUEUE: ResourceType = {
  noun: "a queue's name",
  example: "{cluster}-interruptions",
  arn: local("sqs", ""),
  name: /^[\w-]{1,80}$/,
  normal: (typed) =>
    typed.replace(/^https:\/\/sqs\.([^./]+)\.amazonaws\.[a-z.]+\/([^/]+)\//, "arn:{partition}:sqs:$1:$2:"),
};

/** No patterns: whoever may pass a role to an instance has that role. */
export const ROLE: ResourceType = {
  noun: "a role's name, after its path if it has one",
  example: "KarpenterNodeRole-{cluster}",
  arn: "arn:{partition}:iam::{account}:role/",
  name: /^([\w+=,.@-]+\/)*[\w+=,.@-]{1,64}$/,
  normal: (typed) => typed.replace(/^(role)?\//, ""),
};

export const SECRET: ResourceType = {
  noun: "a secret's name",
  example: "{cluster}/*",
  arn: local("secretsmanager", "secret:"),
  name: /^[\w/+=.@*-]+$/,
  patterns: true,
  suffix: "-??????",
};

export const PARAMETER: ResourceType = {
  noun: "a parameter's name",
  example: "/{cluster}/*",
  arn: local("ssm", "parameter/"),
  name: /^[\w.-][\w/.*-]*$/,
  patterns: true,
  normal: (typed) => typed.replace(/^\//, ""),
};

export const CERTIFICATE_AUTHORITY: ResourceType = {
  noun: "a private certificate authority's id",
  example: SOME_UUID,
  arn: local("acm-pca", "certificate-authority/"),
  name: new RegExp(`^${UUID}$`),
};

export const WORKSPACE: ResourceType = {
  noun: "a Prometheus workspace's id",
  example: `ws-${SOME_UUID}`,
  arn: local("aps", "workspace/"),
  name: new RegExp(`^ws-${UUID}$`),
};

export const REPOSITORY: ResourceType = {
  noun: "an ECR repository's name",
  example: "apps/*",
  arn: local("ecr", "repository/"),
  name: /^[a-z\d][a-z\d._/*-]+$/,
  patterns: true,
};

export const DATABASE: ResourceType = {
  noun: "an RDS instance's identifier",
  example: "orders-*",
  arn: local("rds", "db:"),
  name: /^[a-z][a-z\d*-]{0,62}$/,
  patterns: true,
  normal: (typed) => typed.toLowerCase(),
};

export const TARGET_GROUP: ResourceType = {
  noun: "a target group's name",
  example: "{cluster}-web",
  arn: local("elasticloadbalancing", "targetgroup/"),
  name: /^[A-Za-z\d*-]{1,32}(\/([\da-f]{16}|\*))?$/,
  patterns: true,
  suffix: "/*",
};

export const SECURITY_GROUP: ResourceType = {
  noun: "a security group's id",
  example: "sg-0123456789abcdef0",
  arn: local("ec2", "security-group/"),
  name: /^sg-([\da-f]{8}|[\da-f]{17})$/,
};
