/**
 * aws-iam-operator's kinds. Its definitions check little but types, and these check no more: a manifest that it took
 * must still apply, and a stored one must still be writable, or its finalizer could not be lifted.
 */

import type { CustomKind } from "./definition.ts";
import {
  booleanField,
  type FieldSchema,
  listField,
  mapField,
  objectField,
  POLICY_CONDITION_FIELD,
  stringField,
  UNTYPED,
} from "./schema.ts";

type Fields = Record<string, FieldSchema>;

const referenceField = (description: string, more?: Fields) =>
  objectField(description, { name: stringField("Its name."), namespace: stringField("Its namespace."), ...more });

const statementsField = (description: string, more?: Fields) =>
  listField(
    description,
    objectField("A statement of an IAM policy.", {
      sid: stringField("A name for the statement."),
      effect: stringField("Allow or Deny."),
      actions: listField("Actions, such as s3:GetObject.", { type: "string" }),
      resources: listField("ARNs, or *.", { type: "string" }),
      conditions: POLICY_CONDITION_FIELD,
      ...more,
    }),
  );

const TRUST = statementsField("Who may assume the role, as the statements of a trust policy.", {
  principal: mapField("By type: AWS, Service or Federated.", UNTYPED),
});

/** A Group's users are whole ObjectReferences. */
const UNUSED_IN_REFERENCE = Object.fromEntries(
  ["apiVersion", "kind", "uid", "resourceVersion", "fieldPath"].map((field) => [field, stringField("Not used.")]),
);

function operatorKind(kind: string, plural: string, description: string, spec: Fields, status?: Fields): CustomKind {
  return {
    group: "aws-iam.redradrat.xyz",
    version: "v1beta1",
    kind,
    plural,
    shortNames: kind === "AssumeRolePolicy" ? undefined : [`iam${kind.toLowerCase()}`],
    description,
    spec: objectField("What is asked for. It must be within the namespace's rule in lanyard.yaml.", spec),
    status: {
      state: stringField("SYNC while it is being made, then OK or ERROR."),
      message: stringField("Why it is in that state."),
      lastSyncAttempt: stringField("When the answer was written."),
      arn: stringField("The ARN of what it stands for in IAM."),
      ...status,
    },
    columns: [
      { name: "ARN", type: "string", jsonPath: ".status.arn" },
      { name: "Message", type: "string", jsonPath: ".status.message" },
      { name: "Status", type: "string", jsonPath: ".status.state" },
      { name: "Last Sync", type: "string", jsonPath: ".status.lastSyncAttempt" },
    ],
  };
}

export const OPERATOR_CUSTOM_KINDS: CustomKind[] = [
  operatorKind(
    "Role",
    "roles",
    "Asks for an IAM role.",
    {
      assumeRolePolicy: TRUST,
      assumeRolePolicyRef: referenceField("An AssumeRolePolicy, in place of assumeRolePolicy."),
      addIRSAPolicy: booleanField("Also trusts the service account of the same name and namespace, through IRSA."),
      createServiceAccount: booleanField("Makes that service account, annotated with the role."),
      maxSessionDuration: {
        description: "The longest session, in seconds.",
        nullable: true,
        "x-kubernetes-int-or-string": true,
      },
      description: stringField("The role's description in IAM."),
      awsRoleName: stringField("The role's name in IAM. Default: this resource's name."),
    },
    { ReadAssumeRolePolicyVersion: stringField("The resourceVersion of the AssumeRolePolicy that was last read.") },
  ),
  operatorKind("AssumeRolePolicy", "assumerolepolicies", "A trust policy that Roles share.", { statement: TRUST }),
  operatorKind("Policy", "policies", "Asks for a managed IAM policy.", {
    statement: statementsField("What the policy allows and denies."),
    description: stringField("The policy's description in IAM."),
    awsPolicyName: stringField("The policy's name in IAM. Default: this resource's name."),
  }),
  operatorKind("PolicyAttachment", "policyattachments", "Attaches a policy to a Role, a User or a Group.", {
    policy: referenceField("The Policy to attach."),
    externalPolicy: objectField("An existing managed policy, in place of policy.", { arn: stringField("Its ARN.") }),
    target: referenceField("What to attach it to.", { type: stringField("Role, User or Group.") }),
  }),
  operatorKind(
    "User",
    "users",
    "Asks for an IAM user.",
    {
      createLoginProfile: booleanField("Makes a console password, in the Secret <name>-login."),
      createProgrammaticAccess: booleanField("Makes an access key, in the Secret <name>-accesskey."),
    },
    {
      loginProfileCreated: booleanField("Whether the user has a console password."),
      loginProfileSecret: referenceField("The Secret that holds the password."),
      programmaticAccessCreated: booleanField("Whether the user has an access key."),
      programmaticAccessSecret: referenceField("The Secret that holds the key."),
    },
  ),
  operatorKind("Group", "groups", "Asks for an IAM group.", {
    users: listField("The group's members.", referenceField("A User.", UNUSED_IN_REFERENCE)),
  }),
];
