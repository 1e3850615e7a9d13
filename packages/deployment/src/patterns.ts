import type { Config } from "@lanyard/core/config";

/** Calls after which a role or user is read again. */
export const PRINCIPAL_CALLS = [
  ...["CreateRole", "DeleteRole", "TagRole", "UntagRole", "UpdateAssumeRolePolicy"],
  ...["CreateUser", "DeleteUser", "UpdateUser", "TagUser", "UntagUser", "AddUserToGroup", "RemoveUserFromGroup"],
];

const OTHER_IAM_CALLS = ["UpdateGroup", "DeleteOpenIDConnectProvider", "RemoveClientIDFromOpenIDConnectProvider"];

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

/** By rule name. IAM's events appear in only one region of a partition; the others in each cluster's own. */
export const eventPatterns = ({ iam }: Pick<Config, "iam">) => ({
  iam: calls("aws.iam", [...PRINCIPAL_CALLS, ...OTHER_IAM_CALLS, ...(iam ? DECLARED_CALLS : [])]),
  eks: calls("aws.eks", EKS_CALLS),
  clusters: { source: ["aws.eks"], "detail-type": [{ prefix: "EKS Cluster " }] },
  tags: {
    source: ["aws.tag"],
    "detail-type": ["Tag Change on Resource"],
    detail: { service: ["eks"], "resource-type": ["cluster"] },
  },
});
