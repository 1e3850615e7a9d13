/** The permissions boundaries of the roles that Lanyard makes for pods. */

import { type Conditions, type PolicyDocument, policyOf, type Statement } from "../../documents/iam-policy/document.ts";
import { presetNamed } from "./resolve.ts";
import { actions } from "./statements.ts";
import type { BoundaryException } from "./types.ts";

export type BoundaryKind = "workloads" | "namespaces" | { preset: string };

export interface BoundaryTarget {
  partition: string;
  /** The account that the boundary is made in. */
  account: string;
  /** ARNs of what Lanyard uses under a name that the user chose, such as a table or an enrolled account's role. */
  alsoProtect?: string[];
}

const startingWith = (service: string, verbs: string) =>
  actions(service, ...verbs.split(" ").map((verb) => `${verb}*`));

/** With tags, which are how a role asks for access, and with passing a role, which lends its rights to a service. */
const IAM_CHANGES = startingWith(
  "iam",
  "Accept Add Associate Attach Change Create Deactivate Delete Detach Disable Enable Pass Put Reject Remove Reset " +
    "Resync Send Set Tag Untag Update Upload",
);

/** These decide who signs in as a role, and which accounts Lanyard serves. */
const IDENTITY_CHANGES = [
  ...startingWith(
    "sso",
    "Add Associate Attach Create Delete Detach Disassociate Import Provision Put Remove Start Tag Untag Update",
  ),
  ...startingWith("identitystore", "Add Create Delete Remove Reserve Update"),
  ...startingWith(
    "organizations",
    "Accept Attach Cancel Close Create Decline Delete Deregister Detach Disable Enable Invite Leave Move Put " +
      "Register Remove Tag Terminate Untag Update",
  ),
  ...["sso-directory:*", "identity-sync:*", "rolesanywhere:*", "sts:AssumeRoot"],
];

/**
 * Any tag on a cluster can select it for a rule. Clusters, node groups, Fargate profiles, add-ons and capabilities
 * bring access entries or associations of their own. Scaling and upgrading are left alone.
 */
const EKS_ACCESS_CHANGES = [
  ...startingWith("eks", "Activate Associate Create Delete Deregister Disassociate Mutate Register Tag Untag"),
  ...["AccessEntry", "Addon", "Capability", "ClusterConfig", "PodIdentityAssociation"].map((it) => `eks:Update${it}`),
];

/** Lanyard hears of changes through CloudTrail and the default bus, whose policy admits the enrolled accounts. */
const EVENT_DELIVERY_CHANGES = [
  ...actions("cloudtrail", "DeleteTrail", "PutEventSelectors", "StopLogging", "UpdateTrail"),
  ...actions("events", "PutPermission", "RemovePermission"),
];

/** Of any stage and in any account, so that one deployment's pods cannot take over another. */
const ownResources = (partition: string) =>
  [
    "cloudformation:*:*:stack/lanyard/*",
    "cloudformation:*:*:stack/lanyard-*",
    "cloudformation:*:*:stack/StackSet-lanyard-*",
    "cloudformation:*:*:stackset/lanyard:*",
    "cloudformation:*:*:stackset/lanyard-*",
    "cloudwatch:*:*:alarm:lanyard-*",
    "cloudwatch::*:dashboard/lanyard-*",
    "dynamodb:*:*:table/lanyard-*",
    "events:*:*:event-bus/lanyard-*",
    "events:*:*:rule/lanyard-*",
    "iam::*:role/lanyard",
    "iam::*:role/lanyard-*",
    "lambda:*:*:function:lanyard-*",
    "logs:*:*:log-group:/aws/lambda/lanyard-*",
    "scheduler:*:*:schedule/default/lanyard-*",
    "secretsmanager:*:*:secret:lanyard/*",
    "sqs:*:*:lanyard-*",
    "ssm:*:*:parameter/lanyard/*",
  ].map((rest) => `arn:${partition}:${rest}`);

const deny = (Action: string[], Resource: string[], Condition?: Conditions): Statement => ({
  Effect: "Deny",
  Action,
  Resource,
  ...(Condition && { Condition }),
});

const denyChangesToLanyard = ({ partition, alsoProtect = [] }: BoundaryTarget): Statement[] => [
  deny(["*"], [...ownResources(partition), ...alsoProtect]),
  deny(actions("events", "DeleteResourcePolicy", "PutResourcePolicy", "UpdateEventBus"), [
    `arn:${partition}:events:*:*:event-bus/default`,
  ]),
  // These three name Lanyard in a condition key, and not in their resource.
  deny(["lambda:*EventSourceMapping"], ["*"], {
    ArnLike: { "lambda:FunctionArn": `arn:${partition}:lambda:*:*:function:lanyard-*` },
  }),
  deny(["events:Put*Events"], ["*"], { "ForAnyValue:StringLike": { "events:source": ["lanyard", "aws.*"] } }),
  deny(["cloudwatch:PutMetricData"], ["*"], { StringEquals: { "cloudwatch:namespace": "Lanyard" } }),
];

/** What any workload may do to an IAM resource. */
const NOT_CHANGES = [...startingWith("iam", "Generate Get List Simulate"), "sts:*"];

/**
 * A Deny of `iam:Create*` cannot spare one action. So it spares the excepted resources, and on each of those another
 * Deny spares only the excepted actions.
 */
function denyChangesToIam({ partition, account }: BoundaryTarget, exceptions: BoundaryException[]): Statement[] {
  if (exceptions.length === 0) return [deny(IAM_CHANGES, ["*"])];
  const arn = (resource: string) => `arn:${partition}:iam::${account}:${resource}`;
  const resources = [...new Set(exceptions.map(({ resource }) => resource))];
  return [
    { Effect: "Deny", Action: IAM_CHANGES, NotResource: resources.map(arn) },
    ...resources.map((resource): Statement => {
      const excepted = exceptions.flatMap((exception) => (exception.resource === resource ? exception.actions : []));
      return { Effect: "Deny", NotAction: [...excepted, ...NOT_CHANGES], Resource: [arn(resource)] };
    }),
    ...exceptions.flatMap(({ actions, resource, only }) =>
      only ? [deny(actions, [arn(resource)], { StringNotLike: { [only.key]: only.like } })] : [],
    ),
  ];
}

/** Every Deny is explicit, because a resource's own policy can get past one that is only implied. */
export function boundaryDocument(kind: BoundaryKind, target: BoundaryTarget): PolicyDocument {
  const exceptions = typeof kind === "string" ? [] : (presetNamed(kind.preset).exceptions ?? []);
  const assuming = kind === "namespaces" ? ["sts:AssumeRole*", "eks-auth:AssumeRoleForPodIdentity"] : [];
  return policyOf([
    { Effect: "Allow", Action: ["*"], Resource: ["*"] },
    ...denyChangesToIam(target, exceptions),
    deny([...IDENTITY_CHANGES, ...EKS_ACCESS_CHANGES, ...EVENT_DELIVERY_CHANGES, ...assuming], ["*"]),
    ...denyChangesToLanyard(target),
  ]);
}
