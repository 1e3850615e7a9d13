/** An enrolment as CloudFormation. One template serves every account and region of a StackSet. */

import { iamRegion } from "@lanyard/core";
import type { Organization } from "@lanyard/core/config";
import { Document, isScalar, visit } from "yaml";
import { describeEnrolment } from "./enrolment.ts";
import { TARGET_ID } from "./events.ts";
import { type Forwarding, forwardsBetweenRegions } from "./forwarding.ts";
import { INLINE_POLICY_NAME, type ManagedPolicy, type Role } from "./iam.ts";
import { logicalName } from "./names.ts";
import { PLACEHOLDERS } from "./placeholders.ts";
import type { Target } from "./target.ts";

type Resource = [logicalId: string, definition: object];

const inRegion = (region: string) => ({ "Fn::Equals": [{ Ref: "AWS::Region" }, region] });

/** Wraps each text that holds the account's id in `Fn::Sub`, and keeps everything else in it literal. */
function withAccountId(_key: string, value: unknown): unknown {
  if (typeof value !== "string" || !value.includes(PLACEHOLDERS.member)) return value;
  return { "Fn::Sub": value.replaceAll("${", "${!").replaceAll(PLACEHOLDERS.member, `\${AWS::AccountId}`) };
}

const policyResource = ({ id, name, path, document }: ManagedPolicy): Resource => [
  logicalName(id),
  {
    Type: "AWS::IAM::ManagedPolicy",
    Condition: "InIamRegion",
    Properties: { ManagedPolicyName: name, Path: path, PolicyDocument: document },
  },
];

const roleResource = ({ id, name, path, trust, inlinePolicy, attached, tags }: Role & { path?: string }): Resource => [
  logicalName(id, "role"),
  {
    Type: "AWS::IAM::Role",
    Condition: "InIamRegion",
    Properties: {
      RoleName: name,
      Path: path,
      AssumeRolePolicyDocument: trust,
      Policies: [{ PolicyName: INLINE_POLICY_NAME, PolicyDocument: inlinePolicy }],
      ...(attached.length > 0 && { ManagedPolicyArns: attached.map((policy) => ({ Ref: logicalName(policy.id) })) }),
      ...(tags && { Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) }),
    },
  },
];

function forwardingResources({ bus, role, rules }: Forwarding, { partition, region }: Target): Resource[] {
  const anyRegion = forwardsBetweenRegions(partition);
  const Condition = anyRegion ? undefined : "InLanyardRegion";
  const possible = rules.filter(({ global }) => !global || anyRegion || region === iamRegion(partition));
  // Each region's stack makes a role of its own, so it has no fixed name.
  const Properties = {
    AssumeRolePolicyDocument: role.trust,
    Policies: [{ PolicyName: "forward", PolicyDocument: role.inlinePolicy }],
  };
  const Targets = [{ Id: TARGET_ID, Arn: bus, RoleArn: { "Fn::GetAtt": ["ForwardRole", "Arn"] } }];
  return [
    ["ForwardRole", { Type: "AWS::IAM::Role", Condition, Properties }],
    ...possible.map(
      ({ id, name, pattern, global }): Resource => [
        logicalName(id),
        {
          Type: "AWS::Events::Rule",
          Condition: global && anyRegion ? "InIamRegion" : Condition,
          Properties: { Name: name, EventPattern: pattern, Targets },
        },
      ],
    ),
  ];
}

export function templateText(template: object): string {
  const document = new Document(JSON.parse(JSON.stringify(template), withAccountId), { compat: "yaml-1.1" });
  // With a line for each action, the boundaries alone would fill most of the 51,200 bytes that a template may have.
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

/** `renamed` is another name for the account role. Throws `UserError` when its permissions are more than IAM holds. */
export function accountTemplate(target: Target, operators: string[] = [], renamed?: Organization["role"]): string {
  const { stage, partition, region } = target;
  const { roles, policies, forwarding } = describeEnrolment(target, PLACEHOLDERS.member, operators);
  const template = {
    AWSTemplateFormatVersion: "2010-09-09",
    Description: `Enrols this account in Lanyard (${stage}). Deploy it in ${iamRegion(partition)} and in every watched region.`,
    Conditions: {
      InIamRegion: inRegion(iamRegion(partition)),
      ...(!forwardsBetweenRegions(partition) && { InLanyardRegion: inRegion(region) }),
    },
    Resources: Object.fromEntries([
      ...roles.map((role) => roleResource(role.id === "account" ? { ...role, ...renamed } : role)),
      ...policies.map(policyResource),
      ...forwardingResources(forwarding, target),
    ]),
  };
  return templateText(template);
}
