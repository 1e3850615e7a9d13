/** What roles, users and groups have in common: attached and inline policies, and for two of them tags and a boundary. */

import {
  type AttachedPolicy,
  AttachGroupPolicyCommand,
  AttachRolePolicyCommand,
  AttachUserPolicyCommand,
  DeleteGroupPolicyCommand,
  DeleteRolePermissionsBoundaryCommand,
  DeleteRolePolicyCommand,
  DeleteUserPermissionsBoundaryCommand,
  DeleteUserPolicyCommand,
  DetachGroupPolicyCommand,
  DetachRolePolicyCommand,
  DetachUserPolicyCommand,
  type IAMClient,
  type PolicyDetail,
  PutGroupPolicyCommand,
  PutRolePermissionsBoundaryCommand,
  PutRolePolicyCommand,
  PutUserPermissionsBoundaryCommand,
  PutUserPolicyCommand,
  type Tag,
  TagRoleCommand,
  TagUserCommand,
  UntagRoleCommand,
  UntagUserCommand,
} from "@aws-sdk/client-iam";
import type { Tags } from "@lanyard/core";
import type { HolderSpec, Permissions } from "@lanyard/core/config";
import { decodePolicy, type PolicyDocument, statementsOf } from "@lanyard/core/documents";
import { type Mark, sortedSet } from "@lanyard/core/plan";
import { isLanyardTag } from "@lanyard/core/requests";
import { tryAll } from "../../async.ts";
import { markTag, tagList, tagsOf } from "../../aws/iam.ts";
import { missingFrom } from "./kind.ts";
import { type Denies, type Holder, syncPermissions } from "./permission-changes.ts";

export const roleHolder = (iam: IAMClient, RoleName: string): Required<Holder> => ({
  attach: (PolicyArn) => iam.send(new AttachRolePolicyCommand({ RoleName, PolicyArn })),
  detach: (PolicyArn) => iam.send(new DetachRolePolicyCommand({ RoleName, PolicyArn })),
  put: (PolicyName, PolicyDocument) => iam.send(new PutRolePolicyCommand({ RoleName, PolicyName, PolicyDocument })),
  drop: (PolicyName) => iam.send(new DeleteRolePolicyCommand({ RoleName, PolicyName })),
  bound: (PermissionsBoundary) =>
    PermissionsBoundary
      ? iam.send(new PutRolePermissionsBoundaryCommand({ RoleName, PermissionsBoundary }))
      : iam.send(new DeleteRolePermissionsBoundaryCommand({ RoleName })),
  tag: (Tags) => iam.send(new TagRoleCommand({ RoleName, Tags })),
  untag: (TagKeys) => iam.send(new UntagRoleCommand({ RoleName, TagKeys })),
});

export const userHolder = (iam: IAMClient, UserName: string): Required<Holder> => ({
  attach: (PolicyArn) => iam.send(new AttachUserPolicyCommand({ UserName, PolicyArn })),
  detach: (PolicyArn) => iam.send(new DetachUserPolicyCommand({ UserName, PolicyArn })),
  put: (PolicyName, PolicyDocument) => iam.send(new PutUserPolicyCommand({ UserName, PolicyName, PolicyDocument })),
  drop: (PolicyName) => iam.send(new DeleteUserPolicyCommand({ UserName, PolicyName })),
  bound: (PermissionsBoundary) =>
    PermissionsBoundary
      ? iam.send(new PutUserPermissionsBoundaryCommand({ UserName, PermissionsBoundary }))
      : iam.send(new DeleteUserPermissionsBoundaryCommand({ UserName })),
  tag: (Tags) => iam.send(new TagUserCommand({ UserName, Tags })),
  untag: (TagKeys) => iam.send(new UntagUserCommand({ UserName, TagKeys })),
});

export const groupHolder = (iam: IAMClient, GroupName: string): Holder => ({
  attach: (PolicyArn) => iam.send(new AttachGroupPolicyCommand({ GroupName, PolicyArn })),
  detach: (PolicyArn) => iam.send(new DetachGroupPolicyCommand({ GroupName, PolicyArn })),
  put: (PolicyName, PolicyDocument) => iam.send(new PutGroupPolicyCommand({ GroupName, PolicyName, PolicyDocument })),
  drop: (PolicyName) => iam.send(new DeleteGroupPolicyCommand({ GroupName, PolicyName })),
});

export const NO_PERMISSIONS: Permissions = { policies: [], inlinePolicies: {} };

export const permissionsIn = (attached: AttachedPolicy[] = [], inline: PolicyDetail[] = []): Permissions => ({
  policies: sortedSet(attached.map(({ PolicyArn = "" }) => PolicyArn)),
  inlinePolicies: Object.fromEntries(
    inline.map(({ PolicyName, PolicyDocument = "" }) => [PolicyName, decodePolicy(PolicyDocument)]),
  ),
});

/** A `lanyard/` tag that the file neither declares nor once declared is somebody's request, and not drift. */
export function declarableTags(tags: Tag[] = [], ...specs: (HolderSpec | undefined)[]): Tags {
  const declared = specs.flatMap((spec) => Object.keys(spec?.tags ?? {}).map((key) => key.toLowerCase()));
  const counts = (key: string) => !/^aws:/i.test(key) && (!isLanyardTag(key) || declared.includes(key.toLowerCase()));
  return tagsOf(tags.filter(({ Key = "" }) => counts(Key)));
}

/**
 * What AWS attaches when a key leaks, and what the console adds to revoke a role's sessions. Both only deny, and
 * repairing them as drift would undo the response to an incident.
 */
export function withoutSafeguards({ policies, inlinePolicies }: Permissions, desired?: Permissions): Permissions {
  // With nothing desired it is being deleted, and IAM wants these gone too.
  if (!desired) return { policies, inlinePolicies };
  const isQuarantine = (arn: string) => /:iam::aws:policy\/AWSCompromisedKeyQuarantine(V\d+)?$/.test(arn);
  const revokesSessions = (name: string, document: PolicyDocument) =>
    name === "AWSRevokeOlderSessions" && statementsOf(document).every(({ Effect }) => Effect === "Deny");
  return {
    policies: policies.filter((arn) => !isQuarantine(arn) || desired.policies.includes(arn)),
    inlinePolicies: Object.fromEntries(
      Object.entries(inlinePolicies).filter(
        ([name, document]) => !revokesSessions(name, document) || name in desired.inlinePolicies,
      ),
    ),
  };
}

export async function syncHolder(
  holder: Holder,
  before: HolderSpec,
  after: HolderSpec,
  mark?: Mark,
  denies: Denies = () => false,
): Promise<void> {
  const [oldTags, newTags] = [before.tags ?? {}, after.tags ?? {}];
  const untag = missingFrom(Object.keys(oldTags), Object.keys(newTags));
  const tag = tagList({
    ...Object.fromEntries(Object.entries(newTags).filter(([key, value]) => oldTags[key] !== value)),
    ...(mark && markTag(mark)),
  });
  await tryAll([
    () => untag.length > 0 && holder.untag?.(untag),
    () => syncPermissions(holder, before, after, denies),
    () => tag.length > 0 && holder.tag?.(tag),
  ]);
}
