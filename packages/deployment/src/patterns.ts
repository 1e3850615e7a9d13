import { type Config, podRoleSections } from "@lanyard/core/config";

/** Calls after which a role or user is read again. */
export const PRINCIPAL_CALLS = [
  ...["CreateRole", "DeleteRole", "TagRole", "UntagRole", "UpdateAssumeRolePolicy"],
  ...["CreateUser", "DeleteUser", "UpdateUser", "TagUser", "UntagUser", "AddUserToGroup", "RemoveUserFromGroup"],
];

const OTHER_IAM_CALLS = ["UpdateGroup", "DeleteOpenIDConnectProvider", "RemoveClientIDFromOpenIDConnectProvider"];

/** Calls that change what a role may do. */
const ROLE_CALLS = [
  ...["Attach", "Detach", "Put", "Delete"].map((verb) => `${verb}RolePolicy`),
  ...["PutRolePermissionsBoundary", "DeleteRolePermissionsBoundary", "UpdateRole", "UpdateRoleDescription"],
];

const DECLARED_CALLS = [
  ...["Role", "User", "Group"].flatMap((holder) =>
    ["Attach", "Detach", "Put", "Delete"].map((verb) => `${verb}${holder}Policy`),
  ),
  ...["Role", "User"].flatMap((holder) => [`Put${holder}PermissionsBoundary`, `Delete${holder}PermissionsBoundary`]),
  ...["UpdateRole", "UpdateRoleDescription", "DeleteGroup", "DeleteLoginProfile"],
  ...["CreateAccessKey", "UpdateAccessKey", "DeleteAccessKey"],
  ...["CreatePolicyVersion", "SetDefaultPolicyVersion", "DeletePolicy"],
  ...["AddRoleToInstanceProfile", "RemoveRoleFromInstanceProfile", "DeleteInstanceProfile"],
];

const EKS_CALLS = [
  ...["CreateCluster", "DeleteCluster", "UpdateClusterConfig", "TagResource", "UntagResource", "DeleteAddon"],
  ...["CreateNodegroup", "DeleteNodegroup", "CreateFargateProfile", "DeleteFargateProfile"],
  ...[
    "CreateAccessEntry",
    "UpdateAccessEntry",
    "DeleteAccessEntry",
    "AssociateAccessPolicy",
    "DisassociateAccessPolicy",
  ],
  ...["CreatePodIdentityAssociation", "UpdatePodIdentityAssociation", "DeletePodIdentityAssociation"],
];

const calls = (source: string, eventName: string[]) => ({
  source: [source],
  "detail-type": ["AWS API Call via CloudTrail"],
  detail: { eventName, errorCode: [{ exists: false }] },
});

/** The `iam` section is for Lanyard's own account, and pods' roles are made in any. */
function callsOnOwnIam(config: Config, atHome: boolean): string[] {
  if (atHome && config.iam) return DECLARED_CALLS;
  return podRoleSections(config).length > 0 ? ROLE_CALLS : [];
}

/** By rule name. IAM's events appear in only one region of a partition; the others in each cluster's own. */
export const eventPatterns = (config: Config, { atHome } = { atHome: true }) => ({
  iam: calls("aws.iam", [...PRINCIPAL_CALLS, ...OTHER_IAM_CALLS, ...callsOnOwnIam(config, atHome)]),
  eks: calls("aws.eks", EKS_CALLS),
  clusters: { source: ["aws.eks"], "detail-type": [{ prefix: "EKS Cluster " }] },
  tags: {
    source: ["aws.tag"],
    "detail-type": ["Tag Change on Resource"],
    detail: { service: ["eks"], "resource-type": ["cluster"] },
  },
});
