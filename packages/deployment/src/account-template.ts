/** CloudFormation for an enrolled account. One template serves every account and region of a StackSet. */

import { iamRegion } from "@lanyard/core";
import { listOf, type PolicyDocument, policyOf, type Statement } from "@lanyard/core/documents";
import { MARK_KEY } from "@lanyard/core/plan";
import { stringify } from "yaml";
import { forwardsBetweenRegions } from "./forwarding.ts";
import { checkInlinePolicy } from "./limits.ts";
import { defaultBusArn, roleName, ruleName } from "./names.ts";
import { eventPatterns } from "./patterns.ts";
import { type Target, workIn } from "./permissions.ts";

const variable = (name: string) => `\${${name}}`;
const THIS_ACCOUNT = variable("AWS::AccountId");

/** What only commands do through the role: `doctor` reads, and `release` and `uninstall` take marks off. */
function commandWork({ partition }: Target): Statement[] {
  return [
    {
      Effect: "Allow",
      Action: ["cloudtrail:DescribeTrails", "cloudtrail:GetTrailStatus", "events:DescribeRule"],
      Resource: "*",
    },
    {
      Effect: "Allow",
      Action: ["eks:UntagResource", "iam:UntagOpenIDConnectProvider"],
      Resource: [`arn:${partition}:eks:*:${THIS_ACCOUNT}:*`, `arn:${partition}:iam::${THIS_ACCOUNT}:oidc-provider/*`],
      Condition: { "ForAllValues:StringEquals": { "aws:TagKeys": [MARK_KEY] } },
    },
  ];
}

/** Wraps each text that holds the account's id in `Fn::Sub`, and keeps everything else in it literal. */
function substituted(document: PolicyDocument): unknown {
  return JSON.parse(JSON.stringify(document), (_key, value: unknown) =>
    typeof value === "string" && value.includes(THIS_ACCOUNT)
      ? { "Fn::Sub": value.replace(/\$\{(?!AWS::AccountId\})/g, "${!") }
      : value,
  );
}

/** By the callers' ARNs rather than as principals, so that it survives Lanyard's roles being remade. */
export const accountRoleTrust = ({ partition, account }: Target, callers: string[]): PolicyDocument =>
  policyOf([
    {
      Effect: "Allow",
      Principal: { AWS: `arn:${partition}:iam::${account}:root` },
      Action: "sts:AssumeRole",
      Condition: { ArnLike: { "aws:PrincipalArn": callers } },
    },
  ]);

/** For roles that the file names together with their account. In any other account these ARNs match nothing. */
function workOnNamedRoles(target: Target): Statement[] {
  const reached = (Action: string, account: string) =>
    workIn(target, account).flatMap((statement) =>
      statement.Effect === "Allow" && listOf(statement.Action).includes(Action) ? listOf(statement.Resource) : [],
    );
  return ["iam:UpdateAssumeRolePolicy", "iam:PassRole"].flatMap((Action) => {
    const Resource = target.config.accounts.flatMap(({ id }) => {
      const anywhere = reached(Action, THIS_ACCOUNT).map((arn) => arn.replace(THIS_ACCOUNT, id));
      return id === target.account ? [] : reached(Action, id).filter((arn) => !anywhere.includes(arn));
    });
    return Resource.length > 0 ? { Effect: "Allow", Action, Resource } : [];
  });
}

const policyForAnyAccount = (target: Target): PolicyDocument =>
  policyOf([...workIn(target, THIS_ACCOUNT), ...workOnNamedRoles(target), ...commandWork(target)]);

/** The role's policy as CloudFormation makes it in one account. */
export const accountRolePolicy = (target: Target, account: string): PolicyDocument =>
  JSON.parse(JSON.stringify(policyForAnyAccount(target)).replaceAll(THIS_ACCOUNT, account));

/** Lets an AWS service take a role, for that account's resources only. */
export const serviceTrust = (service: string, account: string): PolicyDocument =>
  policyOf([
    {
      Effect: "Allow",
      Principal: { Service: `${service}.amazonaws.com` },
      Action: "sts:AssumeRole",
      Condition: { StringEquals: { "aws:SourceAccount": account } },
    },
  ]);

export const forwardPolicy = (target: Target): PolicyDocument =>
  policyOf([{ Effect: "Allow", Action: "events:PutEvents", Resource: defaultBusArn(target) }]);

const inRegion = (region: string) => ({ "Fn::Equals": [{ Ref: "AWS::Region" }, region] });

/**
 * `operators` are roles in Lanyard's account that may also assume it, to run `plan`, `who` and the like.
 * Throws `UserError` when the role's policy would be too large.
 */
export function accountTemplate(target: Target, operators: string[] = []): string {
  const { stage, partition, account, region } = target;
  checkInlinePolicy(roleName(stage, "account"), accountRolePolicy(target, account));
  const functions = (["route", "reconcile"] as const).map(
    (name) => `arn:${partition}:iam::${account}:role/${roleName(stage, name)}`,
  );
  const anyRegion = forwardsBetweenRegions(partition);
  const forwarding = anyRegion ? {} : { Condition: "InLanyardRegion" };
  const { iam, ...regional } = eventPatterns({});
  const patterns = anyRegion || region === iamRegion(partition) ? { iam, ...regional } : regional;
  const rules = Object.entries(patterns).map(([name, EventPattern]) => [
    `Forward${name.replace(/^./, (first) => first.toUpperCase())}`,
    {
      Type: "AWS::Events::Rule",
      ...(name === "iam" && anyRegion ? { Condition: "InIamRegion" } : forwarding),
      Properties: {
        Name: ruleName(stage, `forward-${name}`),
        EventPattern,
        Targets: [{ Id: "lanyard", Arn: defaultBusArn(target), RoleArn: { "Fn::GetAtt": ["ForwardRole", "Arn"] } }],
      },
    },
  ]);
  const template = {
    AWSTemplateFormatVersion: "2010-09-09",
    Description: `Enrols this account in Lanyard (${stage}). Deploy it in ${iamRegion(partition)} and in every watched region.`,
    Conditions: {
      InIamRegion: inRegion(iamRegion(partition)),
      ...(!anyRegion && { InLanyardRegion: inRegion(region) }),
    },
    Resources: {
      AccountRole: {
        Type: "AWS::IAM::Role",
        Condition: "InIamRegion",
        Properties: {
          RoleName: roleName(stage, "account"),
          AssumeRolePolicyDocument: accountRoleTrust(target, [...functions, ...operators]),
          Policies: [{ PolicyName: "lanyard", PolicyDocument: substituted(policyForAnyAccount(target)) }],
        },
      },
      ForwardRole: {
        Type: "AWS::IAM::Role",
        ...forwarding,
        Properties: {
          AssumeRolePolicyDocument: substituted(serviceTrust("events", THIS_ACCOUNT)),
          Policies: [{ PolicyName: "forward", PolicyDocument: forwardPolicy(target) }],
        },
      },
      ...Object.fromEntries(rules),
    },
  };
  return stringify(template, { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false });
}
