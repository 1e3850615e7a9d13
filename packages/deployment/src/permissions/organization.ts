/** Listing the organization, and reaching its accounts without naming any. */

import type { Statement } from "@lanyard/core/documents";
import { organizationRoleArn } from "../names.ts";
import type { Target } from "../target.ts";
import { allow } from "./statements.ts";

const LISTS = ["ListAccounts", "ListAccountsForParent", "ListOrganizationalUnitsForParent"];

export const READ_ORGANIZATION = allow("organizations", ["DescribeOrganization", ...LISTS], ["*"]);

export function listOrganization({ config: { organization } }: Target): Statement[] {
  if (!organization) return [];
  return organization.listRole ? allow("sts", ["AssumeRole"], [organization.listRole]) : READ_ORGANIZATION;
}

/** Route has no business in an account that has left the organization. */
export function assumeMemberRoles(target: Target): Statement[] {
  const { id } = target.config.organization ?? {};
  if (!id) return [];
  return allow("sts", ["AssumeRole"], [organizationRoleArn(target, "*")], {
    StringEquals: { "aws:ResourceOrgID": id },
  });
}

/** With no condition on the organization, since what was granted in an account that has left it must still expire. */
export const assumePastAndPresentMemberRoles = (target: Target): Statement[] =>
  allow("sts", ["AssumeRole"], target.config.organization ? [organizationRoleArn(target, "*")] : []);
