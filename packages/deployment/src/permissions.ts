/** What each function may do. The stack grants exactly this, and the sandbox holds the handlers to it. */

import { OWN_ROLES, type PrincipalRef, type WordKind } from "@lanyard/core";
import type { Config, DeclaredIam } from "@lanyard/core/config";
import { type Conditions, policyOf, type Statement } from "@lanyard/core/documents";
import { sortedSet } from "@lanyard/core/plan";
import {
  accountRoleArn,
  type FunctionName,
  type QueueName,
  queueName,
  roleName,
  secretPrefix,
  tableName,
} from "./names.ts";

export interface Target {
  config: Config;
  stage: string;
  partition: string;
  /** Where Lanyard runs. */
  account: string;
  region: string;
}

function allow(service: string, actions: string[], resources: string[], Condition?: Conditions): Statement[] {
  const Action = actions.map((action) => `${service}:${action}`);
  return resources.length > 0
    ? [{ Effect: "Allow", Action, Resource: sortedSet(resources), ...(Condition && { Condition }) }]
    : [];
}

/** Of any stage. */
const ownRolesIn = (partition: string, account: string): string[] =>
  ["lanyard", ...OWN_ROLES.map((role) => roleName("*", role))].map(
    (name) => `arn:${partition}:iam::${account}:role/${name}`,
  );

const READ_PRINCIPAL = ["GetRole", "GetUser", "ListGroupsForUser"];

/** Narrows the account role when route assumes it, so that only reconcile can write in any account. */
export const ROUTE_SESSION_POLICY = JSON.stringify(policyOf(allow("iam", READ_PRINCIPAL, ["*"])));

/** IAM's `*` also crosses `/`, so these are a little wider than the rules; the rules still decide. */
function rolesAskedFor(
  { config, partition, account: home }: Target,
  account: string,
  kinds: WordKind[],
  managedOnly: boolean,
): string[] {
  const applies = ({ words, trust }: Config["grants" | "allow"][number]) =>
    words.some(({ kind }) => kinds.includes(kind)) && (!managedOnly || trust === "manage");
  const arnsOf = ({ type, account: owner = account, path, name, declared }: PrincipalRef, anyPath: boolean) => {
    if (type !== "role" || (declared ? home : owner) !== account) return [];
    const paths = path ? [path] : anyPath ? ["/", "/*/"] : ["/"];
    return paths.map((one) =>
      `arn:${partition}:iam::${account}:role${one}${declared ? "*" : name}`.replace(/\*+/g, "*"),
    );
  };
  return [
    ...config.allow.filter(applies).flatMap(({ principals }) => principals.flatMap((ref) => arnsOf(ref, false))),
    ...config.grants.filter(applies).flatMap(({ principal }) => arnsOf(principal, true)),
  ];
}

function passRole(target: Target, account: string): Statement[] {
  const { config, partition } = target;
  const targets = config.grants.flatMap(({ options }) => options.targetRole ?? []);
  const nodePools = account === target.account ? (config.iam?.nodePools ?? []) : [];
  const roles = `arn:${partition}:iam::${account}:role`;
  const pools = nodePools.some((pool) => !pool.instanceProfile) ? [`${roles}${config.iam?.path}*`] : [];
  // Which role an existing instance profile holds is not known at deploy. This passes one only as a node, never to a pod.
  const profiles = nodePools.some((pool) => pool.instanceProfile && pool.clusters) ? [`${roles}/*`] : [];
  return [
    ...allow("iam", ["PassRole"], [...rolesAskedFor(target, account, ["pod", "node"], false), ...targets, ...pools]),
    ...allow("iam", ["PassRole"], profiles, { StringEquals: { "iam:PassedToService": "eks.amazonaws.com" } }),
  ];
}

/** What reconcile does to clusters and roles, in its own account or through the role in another. */
export function workIn(target: Target, account: string): Statement[] {
  const { config, partition } = target;
  const iam = `arn:${partition}:iam::${account}`;
  const eks = (...types: string[]) => types.map((type) => `arn:${partition}:eks:*:${account}:${type}/*`);
  const entryActions = [
    "DescribeAccessEntry",
    "UpdateAccessEntry",
    "DeleteAccessEntry",
    "ListAssociatedAccessPolicies",
  ];
  const assumed = account === target.account ? [] : config.accounts.flatMap(({ role }) => role ?? []);
  const kubernetesRoles = config.clusters.flatMap(({ kubernetesRole }) => kubernetesRole ?? []);
  return [
    ...allow("iam", [...READ_PRINCIPAL, "GetInstanceProfile"], [`${iam}:*`]),
    ...allow(
      "iam",
      ["GetAccountAuthorizationDetails", "GetAccountSummary", "ListRoles", "ListOpenIDConnectProviders"],
      ["*"],
    ),
    ...allow(
      "iam",
      [
        ...["Get", "Create", "Delete", "Tag"].map((verb) => `${verb}OpenIDConnectProvider`),
        "AddClientIDToOpenIDConnectProvider",
      ],
      [`${iam}:oidc-provider/oidc.eks.*`, `${iam}:oidc-provider/oidc-eks.*`],
    ),
    ...allow("iam", ["UpdateAssumeRolePolicy"], rolesAskedFor(target, account, ["pod", "irsa"], true)),
    ...passRole(target, account),
    {
      Effect: "Deny",
      Action: ["iam:UpdateAssumeRolePolicy", "iam:PassRole"],
      Resource: [...ownRolesIn(partition, account), ...assumed],
    },
    ...allow("eks", ["ListClusters"], ["*"]),
    ...allow(
      "eks",
      [
        ...[
          "DescribeCluster",
          "ListAccessEntries",
          "CreateAccessEntry",
          "ListPodIdentityAssociations",
          "CreatePodIdentityAssociation",
        ],
        ...["ListNodegroups", "ListFargateProfiles"],
        ...(config.clusters.some((rule) => rule.podIdentityAgent) ? ["CreateAddon"] : []),
        ...(config.clusters.some((rule) => rule.upgradeAuthMode) ? ["UpdateClusterConfig"] : []),
      ],
      eks("cluster"),
    ),
    ...allow("eks", [...entryActions, "AssociateAccessPolicy", "DisassociateAccessPolicy"], eks("access-entry")),
    ...allow(
      "eks",
      ["Describe", "Update", "Delete"].map((verb) => `${verb}PodIdentityAssociation`),
      eks("podidentityassociation"),
    ),
    ...allow(
      "eks",
      ["DescribeAddon", "DeleteAddon", "DescribeNodegroup", "DescribeFargateProfile"],
      eks("addon", "nodegroup", "fargateprofile"),
    ),
    ...allow("eks", ["TagResource"], eks("cluster", "access-entry", "podidentityassociation", "addon"), {
      "ForAllValues:StringEquals": { "aws:TagKeys": ["lanyard/owner"] },
    }),
    ...allow("ec2", ["DescribeInstances", "DescribeLaunchTemplateVersions"], ["*"]),
    ...allow("autoscaling", ["DescribeAutoScalingGroups", "DescribeLaunchConfigurations"], ["*"]),
    ...allow("sts", ["AssumeRole"], kubernetesRoles),
  ];
}

function declaredWork({ partition, account, region, stage }: Target, { path, boundary }: DeclaredIam): Statement[] {
  const under = (...types: string[]) => types.map((type) => `arn:${partition}:iam::${account}:${type}${path}*`);
  const each = (verbs: string[], ...nouns: string[]) => nouns.flatMap((noun) => verbs.map((verb) => verb + noun));
  const bounded = boundary ? { StringEquals: { "iam:PermissionsBoundary": boundary } } : undefined;
  const holders = under("role", "user");
  const notOwnRoles: Statement = {
    Effect: "Deny",
    Action: ["Create", "Put", "Attach", "Detach", "Delete", "Update", "Tag", "Untag"].map((verb) => `iam:${verb}*`),
    Resource: ownRolesIn(partition, account),
  };
  const frozen: Statement[] = boundary
    ? [{ Effect: "Deny", Action: ["iam:CreatePolicyVersion", "iam:DeletePolicy"], Resource: [boundary] }]
    : allow("iam", each(["Delete"], "RolePermissionsBoundary", "UserPermissionsBoundary"), holders);
  return [
    ...allow(
      "iam",
      [
        ...each(["Create"], "Role", "User"),
        ...each(["Attach", "Put"], "RolePolicy", "UserPolicy"),
        ...each(["Put"], "RolePermissionsBoundary", "UserPermissionsBoundary"),
      ],
      holders,
      bounded,
    ),
    ...frozen,
    ...(path === "/" ? [notOwnRoles] : []),
    // IAM will not delete a user who has any of these.
    ...allow(
      "iam",
      [
        ...each(["List"], "MFADevices", "SSHPublicKeys", "SigningCertificates", "ServiceSpecificCredentials"),
        ...each(["Delete"], "SSHPublicKey", "SigningCertificate", "ServiceSpecificCredential"),
        "DeactivateMFADevice",
      ],
      under("user"),
    ),
    ...allow(
      "iam",
      [
        ...each(["Delete", "Tag", "Untag"], "Role", "User", "Policy", "InstanceProfile"),
        ...each(["Detach", "Delete"], "RolePolicy", "UserPolicy", "GroupPolicy"),
        ...each(["Create", "Delete"], "Group", "PolicyVersion", "AccessKey", "LoginProfile"),
        ...[
          "UpdateRole",
          "UpdateAssumeRolePolicy",
          "ListInstanceProfilesForRole",
          "AttachGroupPolicy",
          "PutGroupPolicy",
        ],
        ...[
          "CreatePolicy",
          "ListEntitiesForPolicy",
          "AddUserToGroup",
          "RemoveUserFromGroup",
          "ListAccessKeys",
          "GetLoginProfile",
        ],
        ...["CreateInstanceProfile", "AddRoleToInstanceProfile", "RemoveRoleFromInstanceProfile"],
      ],
      under("role", "user", "group", "policy", "instance-profile"),
    ),
    // A declared name may be held anywhere in the account.
    ...allow("iam", ["GetPolicy", "ListInstanceProfiles"], [`arn:${partition}:iam::${account}:*`]),
    ...allow(
      "secretsmanager",
      [
        ...each(["Create", "Describe", "Delete", "Restore"], "Secret"),
        "GetSecretValue",
        "PutSecretValue",
        "TagResource",
        "UntagResource",
      ],
      [`arn:${partition}:secretsmanager:${region}:${account}:secret:${secretPrefix(stage)}*`],
    ),
  ];
}

export function permissionsFor(name: FunctionName, target: Target): Statement[] {
  const { config, stage, partition, account, region } = target;
  const arn = (service: string, resource: string) => `arn:${partition}:${service}:${region}:${account}:${resource}`;
  const table = arn("dynamodb", `table/${tableName(stage)}`);
  const state = (...actions: string[]) =>
    allow("dynamodb", ["GetItem", "PutItem", "UpdateItem", "Query", ...actions], [table, `${table}/index/*`]);
  const queues = (...names: QueueName[]) => names.map((queue) => arn("sqs", queueName(stage, queue)));
  const receive = (...names: QueueName[]) =>
    allow("sqs", ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"], queues(...names));
  const send = allow("sqs", ["SendMessage"], queues("work", "sweep"));
  const others = config.accounts.filter(({ id }) => id !== account);
  const assume = allow(
    "sts",
    ["AssumeRole"],
    others.map(({ id }) => accountRoleArn(target, id)),
  );

  if (name === "tick") return [...state(), ...send];
  if (name === "route") {
    return [
      ...state("DeleteItem"),
      ...send,
      ...receive("events"),
      ...allow("iam", READ_PRINCIPAL, [`arn:${partition}:iam::${account}:*`]),
      ...assume,
    ];
  }
  return [
    ...state("DeleteItem", "BatchGetItem", "BatchWriteItem"),
    ...send,
    ...receive("work", "sweep"),
    ...allow("events", ["PutEvents"], [arn("events", "event-bus/default")], {
      StringEquals: { "events:source": "lanyard" },
    }),
    ...assume,
    ...workIn(target, account),
    ...(config.iam ? declaredWork(target, config.iam) : []),
  ];
}
