import * as z from "zod";
import { ungrouped } from "../../arn.ts";
import { choice, matching, scalar, section, text } from "../../config/fields.ts";
import { suggest } from "../../typed.ts";
import { POLICY_VERSION, type PolicyDocument, type Statement, statementsOf } from "./document.ts";

const several = <Item extends z.ZodType>(item: Item) =>
  z
    .preprocess(
      (value) => (Array.isArray(value) || value === undefined ? value : [value]),
      z.array(item).min(1, "It must not be empty."),
    )
    .meta({ type: ["array", "string", "number", "boolean", "object"] });

const action = text.pipe(z.string().regex(/^(\*|[\w-]+:[\w*?]+)$/, "An action is * or service:Name."));
const resource = text.pipe(z.string().regex(/^(\*|arn:([^:\n]*:){4}.+|\$\{.+)$/, "A resource is * or an ARN."));
const awsPrincipal = matching(
  /^(\*|\d{12}|arn:aws[a-z-]*:(iam|sts)::\d{12}:(root|(role|user|assumed-role|federated-user)\/[^\s*]+))$/,
  "an account id, or the ARN of an account, a role, a user or a session, with no * in it",
  (typed) => (typed.startsWith("arn:") ? typed : ungrouped(typed)),
);
const principals = z
  .preprocess(
    (value) => (value === "*" ? { AWS: "*" } : value),
    section({
      AWS: several(awsPrincipal).optional(),
      Service: several(matching(/^[a-z\d-]+(\.[a-z\d-]+)+$/i, "a service, such as ec2.amazonaws.com")).optional(),
      Federated: several(text).optional(),
      CanonicalUser: several(text).optional(),
    }).refine((found) => Object.keys(found).length > 0, "It must not be empty."),
  )
  .meta({ type: ["object", "string"] });

const ORDERINGS = ["Equals", "NotEquals", "LessThan", "LessThanEquals", "GreaterThan", "GreaterThanEquals"];
const MATCHES = ["Equals", "NotEquals", "Like", "NotLike"];
const OPERATORS = [
  ...[...MATCHES, "EqualsIgnoreCase", "NotEqualsIgnoreCase"].map((test) => `String${test}`),
  ...MATCHES.map((test) => `Arn${test}`),
  ...ORDERINGS.flatMap((test) => [`Numeric${test}`, `Date${test}`]),
  ...["Bool", "BinaryEquals", "IpAddress", "NotIpAddress", "Null"],
];

const conditions = z.record(z.string(), z.record(z.string(), several(scalar))).superRefine((found, context) => {
  for (const key of Object.keys(found)) {
    const operator = key.replace(/^For(AllValues|AnyValue):|IfExists$/g, "");
    const message = `"${operator}" is not a condition operator. ${suggest(operator, OPERATORS)}`;
    if (!OPERATORS.includes(operator)) context.addIssue({ code: "custom", message, path: [key] });
  }
});

const statement = section({
  Sid: text.pipe(z.string().regex(/^[A-Za-z0-9]*$/, "A Sid holds only letters and digits.")).optional(),
  Effect: choice(["allow", "deny"])
    .transform((effect) => (effect === "allow" ? "Allow" : "Deny"))
    .meta({ enum: ["Allow", "Deny"] }),
  Principal: principals.optional(),
  Action: several(action).optional(),
  NotAction: several(action).optional(),
  Resource: several(resource).optional(),
  NotResource: several(resource).optional(),
  Condition: conditions.optional(),
});

function faultIn(found: Statement, use: "trust" | "permissions"): string | undefined {
  const [foreign] = /[^ -\u00FF]/u.exec(JSON.stringify(found)) ?? [];
  if (foreign) return `IAM allows only Latin-1 in a policy, and this statement has ${foreign}.`;
  if (!found.Action === !found.NotAction) return "A statement needs one of Action and NotAction.";
  if (use === "trust") {
    if (!found.Principal) return "A trust statement needs a Principal.";
    if (/^Lanyard[0-9a-f]{8}/.test(found.Sid ?? "")) return "That Sid is of the form that Lanyard keeps for its own.";
    return found.Resource || found.NotResource ? "A trust statement has no Resource." : undefined;
  }
  if (found.Principal) return "Only a trust policy has a Principal.";
  return !found.Resource === !found.NotResource ? "A statement needs one of Resource and NotResource." : undefined;
}

export const policyDocument = (use: "trust" | "permissions") =>
  section({
    Version: choice([POLICY_VERSION, "2008-10-17"]).default(POLICY_VERSION),
    Id: text.optional(),
    Statement: several(statement),
  }).transform((document, context): PolicyDocument => {
    const statements = statementsOf(document);
    for (const [index, found] of statements.entries()) {
      const repeated = found.Sid && statements.findIndex(({ Sid }) => Sid === found.Sid) < index;
      const message = repeated ? `The Sid ${found.Sid} is used twice.` : faultIn(found, use);
      if (message) context.addIssue({ code: "custom", message, path: ["Statement", index] });
    }
    return document;
  });
