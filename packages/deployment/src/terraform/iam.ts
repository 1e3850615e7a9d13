import { type Iam, INLINE_POLICY_NAME, type ManagedPolicy, type Role } from "../iam.ts";
import { tags } from "./common.ts";
import { call, expression, reference, resource } from "./hcl.ts";

const policyBlock = ({ id, name, path, document }: ManagedPolicy) =>
  resource("aws_iam_policy", id, { name, path, tags, policy: call("jsonencode", document) });

/** With `count`, an expression that gives 0 or 1, the role is optional. */
export function roleBlocks(role: Role, count?: unknown): string[] {
  const holder = reference("aws_iam_role", count ? `${role.id}[0]` : role.id, "name");
  return [
    resource("aws_iam_role", role.id, {
      count,
      name: role.name,
      permissions_boundary: expression("var.permissions_boundary"),
      tags: role.tags ? call("merge", tags, role.tags) : tags,
      assume_role_policy: call("jsonencode", role.trust),
    }),
    resource("aws_iam_role_policy", role.id, {
      count,
      name: INLINE_POLICY_NAME,
      role: holder,
      policy: call("jsonencode", role.inlinePolicy),
    }),
    ...role.attached.map(({ id }) =>
      resource("aws_iam_role_policy_attachment", id, {
        count,
        role: holder,
        policy_arn: reference("aws_iam_policy", id, "arn"),
        // Which holds each Deny.
        depends_on: [reference("aws_iam_role_policy", role.id)],
      }),
    ),
  ];
}

export const iamBlocks = ({ roles, policies }: Iam): string[] => [
  ...roles.flatMap((role) => roleBlocks(role)),
  ...policies.map(policyBlock),
];

/** What must be in place before the role is used. */
export const permissionsOf = ({ roles }: Iam, id: Role["id"]) => [
  reference("aws_iam_role_policy", id),
  ...roles
    .flatMap((role) => (role.id === id ? role.attached : []))
    .map((policy) => reference("aws_iam_role_policy_attachment", policy.id)),
];
