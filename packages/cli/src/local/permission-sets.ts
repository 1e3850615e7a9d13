import { digest } from "@lanyard/core";
import { policyOf } from "@lanyard/core/documents";
import { requesterPolicy } from "@lanyard/deployment";
import type { Sandbox } from "@lanyard/sandbox";

/**
 * Makes the role that Identity Center would, with the requester's policy, and gives its ARN. The account's
 * administrator may assume it under any session name, which stands for signing in as that person.
 */
export function provisionPermissionSet(sandbox: Sandbox, stage: string, name: string, account = sandbox.account) {
  const iam = sandbox.iam({ account });
  const roleName = `AWSReservedSSO_${name}_${digest(account, name)}`;
  const role = iam.state.find("role", roleName) ?? iam.create("role", roleName, "/aws-reserved/sso.amazonaws.com/");
  const root = `${iam.prefix}:root`;
  const Condition = { StringEquals: { "aws:PrincipalArn": root } };
  role.trust = JSON.stringify(
    policyOf([{ Effect: "Allow", Principal: { AWS: root }, Action: "sts:AssumeRole", Condition }]),
  );
  role.inline = { AwsSSOInlinePolicy: JSON.stringify(requesterPolicy({ ...sandbox, stage })) };
  return role.arn;
}
