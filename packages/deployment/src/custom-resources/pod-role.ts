import { type CustomKind, readyColumn } from "./definition.ts";
import {
  celRule,
  type FieldSchema,
  listField,
  objectField,
  POLICY_CONDITION_FIELD,
  stringField,
  UNTYPED,
} from "./schema.ts";

/** The API server refuses a CEL rule whose cost it cannot bound, so what a rule reads has a size. */
export const POD_ROLE_LIMITS = { statements: 50, valuesInList: 100, policies: 20, valueLength: 2048 };

const { statements, valuesInList, policies, valueLength: maxLength } = POD_ROLE_LIMITS;

const ACTION = String.raw`^(\*|[\w-]+:[\w*?]+)$`;
const RESOURCE = String.raw`^(\*|arn:([^:]*:){4}.+|\$\{.+)$`;
const IAM_PATH = "[A-Za-z0-9_+=,.@/-]+";

const listOfMatching = (description: string, pattern: string) =>
  listField(description, { type: "string", pattern, maxLength }, { minItems: 1, maxItems: valuesInList });

/** As in IAM, so that a statement can be pasted. Such a field has no type, which hides it from CEL. */
function oneOrListOfMatching(description: string, pattern: string): FieldSchema {
  const { type, ...list } = listOfMatching(description, pattern);
  return { ...UNTYPED, ...list, pattern, maxLength };
}

const exactlyOneOf = (...fields: string[]): FieldSchema => ({ oneOf: fields.map((field) => ({ required: [field] })) });

const STATEMENT = objectField(
  "A statement of an IAM policy.",
  {
    Sid: stringField("A name for the statement, in letters and digits.", {
      maxLength: 128,
      ...celRule("self.matches('^[A-Za-z0-9]*$')", "A Sid holds only letters and digits."),
    }),
    Effect: stringField("An Allow must be within the namespace's rule. A Deny always is.", { enum: ["Allow", "Deny"] }),
    Action: oneOrListOfMatching("An action, such as s3:GetObject, or a list of them.", ACTION),
    Resource: oneOrListOfMatching("An ARN or *, or a list of them.", RESOURCE),
    NotAction: listOfMatching("In a Deny, in place of Action: a list of the actions that it spares.", ACTION),
    NotResource: listOfMatching("In a Deny, in place of Resource: a list of the ARNs that it spares.", RESOURCE),
    Condition: POLICY_CONDITION_FIELD,
    // Named so that it is refused. Left out, it could be pruned, and the rest of the statement granted.
    Principal: { type: "object", description: "Not allowed: the statement is about the pod's own role.", ...UNTYPED },
  },
  {
    required: ["Effect"],
    allOf: [exactlyOneOf("Action", "NotAction"), exactlyOneOf("Resource", "NotResource")],
    "x-kubernetes-validations": [
      {
        rule: "self.Effect == 'Deny' || !(has(self.NotAction) || has(self.NotResource))",
        message: "An Allow cannot have NotAction or NotResource. List what it allows in Action and Resource.",
      },
      { rule: "!has(self.Principal)", message: "A statement has no Principal: it is about the pod's own role." },
    ],
  },
);

const SPEC = objectField(
  "Either statements and policies, for a role that Lanyard makes, or an existing role.",
  {
    serviceAccount: stringField("The service account, in this namespace. Default: the PodRole's name.", {
      maxLength: 253,
      ...celRule(
        "self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",
        "Give the name of one service account in this namespace, with no namespace or wildcard.",
      ),
    }),
    method: stringField("How pods get credentials: pod for EKS Pod Identity, or irsa.", {
      enum: ["pod", "irsa"],
      default: "pod",
    }),
    statements: listField("What the role may do, as the statements of an IAM policy.", STATEMENT, {
      maxItems: statements,
      ...celRule(
        "self.all(a, !has(a.Sid) || a.Sid == '' || self.exists_one(b, has(b.Sid) && b.Sid == a.Sid))",
        "Two statements have the same Sid.",
      ),
    }),
    policies: listField(
      "Managed policies to attach to the role.",
      stringField("A policy's ARN.", {
        maxLength,
        ...celRule(
          `self.matches('^arn:aws[a-z-]*:iam::(aws|[0-9]{12}):policy/${IAM_PATH}$')`,
          "Give a managed policy's whole ARN, such as arn:aws:iam::aws:policy/AWSXRayDaemonWriteAccess.",
        ),
      }),
      { maxItems: policies },
    ),
    role: stringField("An existing role to run as: role/<path and name>, or its ARN.", {
      maxLength,
      ...celRule(
        `self.matches('^(arn:aws[a-z-]*:iam::[0-9]{12}:)?role/${IAM_PATH}$')`,
        "Give one role, as role/<path and name> or as its ARN.",
      ),
    }),
  },
  {
    default: {},
    ...celRule(
      "!has(self.role) || ((!has(self.statements) || size(self.statements) == 0) && (!has(self.policies) || size(self.policies) == 0))",
      "An existing role keeps its own permissions. Give either role, or statements and policies.",
    ),
  },
);

export const POD_ROLE_KIND: CustomKind = {
  group: "lanyard.internal",
  version: "v1",
  kind: "PodRole",
  plural: "podroles",
  description:
    "Asks for an IAM role for the pods of one service account. Lanyard grants it whole if the namespace's rule in lanyard.yaml allows all of it, and otherwise not at all.",
  spec: SPEC,
  status: { roleArn: stringField("The role that the service account's pods run as.") },
  columns: [
    { name: "Role", type: "string", jsonPath: ".status.roleArn" },
    { ...readyColumn("Message", "message"), priority: 1 },
  ],
};
