/** aws-iam-operator's kinds: only those that a rule lists, and only under the namespaces' path or as `adopts` names them. */

import { fillPlaceholders } from "@lanyard/core";
import { boundaryArn, POD_ROLE_PATHS, podRoleSections, usesOperatorKinds } from "@lanyard/core/config";
import type { Statement } from "@lanyard/core/documents";
import { MARK_KEY, sortedSet } from "@lanyard/core/plan";
import type { Target } from "../target.ts";
import { allow, ownPoliciesIn, ownRolesIn } from "./statements.ts";

const REMOVE_ROLE = ["ListInstanceProfilesForRole", "DetachRolePolicy", "DeleteRolePolicy", "DeleteRole"];

const REMOVE_USER = [
  ...["ListAccessKeys", "DeleteAccessKey", "GetLoginProfile", "DeleteLoginProfile"],
  ...["DetachUserPolicy", "DeleteUserPolicy", "DeleteUser", "UntagUser"],
];
const REMOVE_GROUP = ["RemoveUserFromGroup", "DetachGroupPolicy", "DeleteGroupPolicy", "DeleteGroup"];
const REMOVE_POLICY = ["GetPolicy", "ListEntitiesForPolicy", "DeletePolicyVersion", "DeletePolicy", "UntagPolicy"];

/** IAM will not delete a user who has any of these. */
const REMOVE_DEVICES = [
  ...["ListMFADevices", "ListSSHPublicKeys", "ListSigningCertificates", "ListServiceSpecificCredentials"],
  ...["DeactivateMFADevice", "DeleteSSHPublicKey", "DeleteSigningCertificate", "DeleteServiceSpecificCredential"],
];

export function manageNamespaceIam(target: Target, account: string): Statement[] {
  const { config, partition } = target;
  const arn = (resource: string) => `arn:${partition}:iam::${account}:${resource}`;
  const underPath = (type: string) => arn(`${type}${POD_ROLE_PATHS.namespaces}*`);
  // Granted whatever the file says, so that they still go when their rule does. A role's are with the pods' roles.
  const removing = allow(
    "iam",
    [...REMOVE_USER, ...REMOVE_GROUP, ...REMOVE_POLICY],
    ["user", "group", "policy"].map(underPath),
  );
  if (!podRoleSections(config).includes("namespaces")) return removing;
  // Likewise for a role or user that was adopted, which its mark tells once no rule names it.
  const byTags = allow("iam", [...REMOVE_ROLE, ...REMOVE_USER], [arn("role/*"), arn("user/*")], {
    StringLike: { [`iam:ResourceTag/${MARK_KEY}`]: "* principal=namespace/*" },
  });
  if (!usesOperatorKinds(config)) return [...removing, ...byTags];

  const anywhere = { partition, account, region: "*", cluster: "*", namespace: "*" };
  const rules = (config.namespaces ?? []).map(({ kinds, adopts, policies, boundary }) => ({
    kinds: kinds.map((kind) => kind.toLowerCase()),
    ...fillPlaceholders({ adopts, policies, boundary }, anywhere),
  }));
  const rulesFor = (type: string) => rules.filter(({ kinds }) => kinds.includes(type));
  const adopted = (type: string) =>
    rulesFor(type).flatMap(({ adopts }) => adopts.filter((one) => one.startsWith(`${type}/`)).map(arn));
  const all = (type: string) => (rulesFor(type).length > 0 ? [underPath(type), ...adopted(type)] : []);
  const bounded = (type: string) => ({
    StringLike: {
      "iam:PermissionsBoundary": sortedSet(
        rulesFor(type).map(({ boundary: named }) => boundaryArn(target, account, named ? { named } : "namespaces")),
      ),
    },
  });
  const attachable = sortedSet([...all("policy"), ...rulesFor("policyattachment").flatMap(({ policies }) => policies)]);
  const adoptsAny = ["role", "policy"].some((type) => adopted(type).length > 0);
  const notOwnIam: Statement = {
    Effect: "Deny",
    Action: ["Create", "Put", "Attach", "Detach", "Delete", "Update", "Tag", "Untag"].map((verb) => `iam:${verb}*`),
    Resource: [...ownRolesIn(partition, account), ownPoliciesIn(partition, account)],
  };
  return [
    ...removing,
    ...byTags,
    ...allow("iam", ["PutRolePermissionsBoundary", "AttachRolePolicy"], adopted("role"), bounded("role")),
    ...allow("iam", [...REMOVE_ROLE, "UpdateRole", "UpdateAssumeRolePolicy", "TagRole", "UntagRole"], adopted("role")),
    ...allow("iam", ["CreateUser", "PutUserPermissionsBoundary", "AttachUserPolicy"], all("user"), bounded("user")),
    ...allow(
      "iam",
      [...REMOVE_USER, ...REMOVE_DEVICES, "TagUser", "CreateAccessKey", "CreateLoginProfile"],
      all("user"),
    ),
    ...allow("iam", [...REMOVE_GROUP, "CreateGroup", "AddUserToGroup"], all("group")),
    // A group takes no boundary.
    ...allow("iam", ["AttachGroupPolicy"], attachable.length > 0 ? all("group") : [], {
      ArnLike: { "iam:PolicyARN": attachable },
    }),
    ...allow("iam", [...REMOVE_POLICY, "CreatePolicy", "CreatePolicyVersion", "TagPolicy"], all("policy")),
    // A name may be held anywhere in the account.
    ...allow("iam", ["GetPolicy"], all("policy").length > 0 ? [arn("policy/*")] : []),
    ...(adoptsAny ? [notOwnIam] : []),
  ];
}
