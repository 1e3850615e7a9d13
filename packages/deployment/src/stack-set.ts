/** The StackSet that enrols an organization's present and future accounts, and the role that lists them. */

import { iamRegion, parsePrincipalArn, UserError } from "@lanyard/core";
import type { Organization } from "@lanyard/core/config";
import { type PolicyDocument, policyOf } from "@lanyard/core/documents";
import { accountTemplate, templateText } from "./cloudformation.ts";
import { trustOfRoles } from "./enrolment.ts";
import { INLINE_POLICY_NAME } from "./iam.ts";
import { plannerRoleArn } from "./names.ts";
import { READ_ORGANIZATION } from "./permissions/organization.ts";
import type { Target } from "./target.ts";

export interface StackSet {
  name: string;
  description: string;
  /** What each account gets in each region. */
  template: string;
  /** Absent: the root, whose id the file does not hold. */
  units?: string[];
  /** Lanyard's own account, those that the file enrols by name, and those that it leaves out. */
  excluded: string[];
  regions: string[];
  listRole?: { account: string; name: string; path: string; trust: PolicyDocument; policy: PolicyDocument };
}

/** One account that fails must not hold up the rest. It shows as pending. */
export const OPERATION = { failureTolerancePercentage: 100, maxConcurrentPercentage: 25 };

export const CALL_AS = {
  description: "SELF in the management account, or DELEGATED_ADMIN in a delegated administrator for StackSets.",
  values: ["SELF", "DELEGATED_ADMIN"],
};

export const ROOT_DESCRIPTION = "The id of the organization's root, as `aws organizations list-roots` gives it.";

const TEMPLATE_LIMIT = 51_200;

export const organizationRegions = ({ config, region }: Target): string[] =>
  config.organization?.regions ?? config.regions ?? [region];

function describeListRole(target: Target, { listRole = "" }: Organization, operators: string[]): StackSet["listRole"] {
  const role = parsePrincipalArn(listRole);
  if (!role) return undefined;
  const { account, name, path } = role;
  const trust = trustOfRoles(target, ["reconcile"], [plannerRoleArn(target, target.account), ...operators]);
  return { account, name, path, trust, policy: policyOf(READ_ORGANIZATION) };
}

/** Throws `UserError` when the file has no `organization`, or the template is more than a StackSet takes. */
export function describeStackSet(target: Target, operators: string[] = []): StackSet {
  const { config, stage, partition, account } = target;
  const { organization } = config;
  if (!organization)
    throw new UserError(
      "lanyard.yaml has no `organization`. Add one, or enrol one account with `lanyard init account`.",
    );
  const template = accountTemplate(target, operators, organization.role);
  if (Buffer.byteLength(template) > TEMPLATE_LIMIT) {
    throw new UserError(
      `The accounts' template is over the ${TEMPLATE_LIMIT.toLocaleString("en-US")} bytes that a StackSet takes inline. ` +
        "Put what `lanyard init account` prints in S3, and make the StackSet from there.",
    );
  }
  return {
    name: `lanyard-${stage.replaceAll("_", "-")}`,
    description: `Enrols the accounts of ${organization.id} in Lanyard (${stage}).`,
    template,
    units: organization.units,
    excluded: [...new Set([account, ...config.accounts.map(({ id }) => id), ...organization.except])],
    regions: [...new Set([iamRegion(partition), ...organizationRegions(target)])],
    listRole: describeListRole(target, organization, operators),
  };
}

export function stackSetTemplate({
  name,
  description,
  template,
  units,
  excluded,
  regions,
  listRole,
}: StackSet): string {
  const DeploymentTargets = {
    OrganizationalUnitIds: units ?? [{ Ref: "RootId" }],
    AccountFilterType: "DIFFERENCE",
    Accounts: excluded,
  };
  return templateText({
    AWSTemplateFormatVersion: "2010-09-09",
    Description: `${description} Deploy it once, in the management account.`,
    Parameters: {
      CallAs: { Type: "String", Description: CALL_AS.description, Default: "SELF", AllowedValues: CALL_AS.values },
      RootId: units ? undefined : { Type: "String", Description: ROOT_DESCRIPTION, AllowedPattern: "r-[a-z0-9]{4,32}" },
    },
    Conditions: listRole && { InListingAccount: { "Fn::Equals": [{ Ref: "AWS::AccountId" }, listRole.account] } },
    Resources: {
      ListRole: listRole && {
        Type: "AWS::IAM::Role",
        Condition: "InListingAccount",
        Properties: {
          RoleName: listRole.name,
          Path: listRole.path,
          AssumeRolePolicyDocument: listRole.trust,
          Policies: [{ PolicyName: INLINE_POLICY_NAME, PolicyDocument: listRole.policy }],
        },
      },
      StackSet: {
        Type: "AWS::CloudFormation::StackSet",
        Properties: {
          StackSetName: name,
          Description: description,
          PermissionModel: "SERVICE_MANAGED",
          CallAs: { Ref: "CallAs" },
          Capabilities: ["CAPABILITY_NAMED_IAM"],
          // An account that leaves keeps its role, through which its access can still expire and be removed.
          AutoDeployment: { Enabled: true, RetainStacksOnAccountRemoval: true },
          ManagedExecution: { Active: true },
          OperationPreferences: {
            FailureTolerancePercentage: OPERATION.failureTolerancePercentage,
            MaxConcurrentPercentage: OPERATION.maxConcurrentPercentage,
            RegionConcurrencyType: "PARALLEL",
          },
          StackInstancesGroup: [{ DeploymentTargets, Regions: regions }],
          TemplateBody: template,
        },
      },
    },
  });
}
