/** Trust for roles that another tool makes. */

import { stringify } from "yaml";
import { digest } from "../../digest.ts";
import type { Tags } from "../../model.ts";
import { policyOf } from "../iam-policy/document.ts";
import { serviceAccountUsername, type TrustNeed } from "./need.ts";
import { irsaStatement, statementsFor } from "./statements.ts";

export const TRUST_FORMATS = ["json", "cloudformation", "terraform"] as const;

const json = (value: unknown) => JSON.stringify(value, null, 2);
const variable = (name: string) => `\${${name}}`;

/** For `envsubst`, with NAMESPACE and SERVICE_ACCOUNT set. */
export function trustTemplate(provider: string): string {
  const subject = serviceAccountUsername({
    namespace: variable("NAMESPACE"),
    serviceAccount: variable("SERVICE_ACCOUNT"),
  });
  return `${json(policyOf([irsaStatement(provider, [subject])]))}\n`;
}

/** Hyphens make joined names ambiguous and IAM cuts them at 64, so the suffix is what keeps two apart. */
export function roleNameFor({ cluster, namespace, serviceAccount }: Omit<TrustNeed, "kind">): string {
  const readable = [cluster.split("/").at(-1), namespace, serviceAccount].join("-").slice(0, 55);
  return `${readable}-${digest(cluster, namespace, serviceAccount).slice(0, 8)}`;
}

const quoted = (text: unknown) => JSON.stringify(text).replace(/([$%])\{/g, "$1$1{");

/** As `terraform fmt` would lay it out. */
function hcl(value: unknown, indent = "  "): string {
  if (typeof value !== "object" || value === null) return quoted(value);
  if (Array.isArray(value)) return `[${value.map((item) => hcl(item, indent)).join(", ")}]`;
  const fields = Object.entries(value).map(([key, inner]) => ({
    key: /^\w+$/.test(key) ? key : quoted(key),
    text: hcl(inner, `${indent}  `),
  }));
  // Only values of one line are aligned, and in these documents they come before the others.
  const width = Math.max(...fields.map(({ key, text }) => (text.includes("\n") ? 0 : key.length)));
  const lines = fields.map(({ key, text }) => `${indent}  ${key.padEnd(text.includes("\n") ? 0 : width)} = ${text}\n`);
  return `{\n${lines.join("")}${indent}}`;
}

/** What makes a whole role of a trust policy. */
export interface RoleParts {
  policies?: string[];
  tags?: Tags;
}

export function exportTrust(need: TrustNeed, format: (typeof TRUST_FORMATS)[number], parts: RoleParts = {}): string {
  const trust = policyOf(statementsFor([need]));
  const name = roleNameFor(need);
  const policies = [...new Set(parts.policies)];
  const { tags } = parts;
  if (format === "json") return `${json(trust)}\n`;
  if (format === "cloudformation") {
    const Properties = {
      RoleName: name,
      AssumeRolePolicyDocument: trust,
      ...(policies.length > 0 && { ManagedPolicyArns: policies }),
      ...(tags && { Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) }),
    };
    const template = {
      AWSTemplateFormatVersion: "2010-09-09",
      Description: `The role of ${need.namespace}/${need.serviceAccount}`,
      Resources: { Role: { Type: "AWS::IAM::Role", Properties } },
      Outputs: { RoleArn: { Value: { "Fn::GetAtt": ["Role", "Arn"] } } },
    };
    return stringify(template, { compat: "yaml-1.1", lineWidth: 0 });
  }
  const label = `role_${name.replace(/\W/g, "_")}`;
  const attributes = [
    `name = ${hcl(name)}`,
    `assume_role_policy = jsonencode(${hcl(trust)})`,
    ...(tags ? [`tags = ${hcl(tags)}`] : []),
  ];
  const role = `resource "aws_iam_role" "${label}" {\n  ${attributes.join("\n\n  ")}\n}\n`;
  const attachments = policies.map(
    (arn) => `resource "aws_iam_role_policy_attachment" "${label}_${digest(arn).slice(0, 8)}" {
  role       = aws_iam_role.${label}.name
  policy_arn = ${hcl(arn)}
}
`,
  );
  return [role, ...attachments].join("\n");
}
