/** AWS's limits on a deployment, checked before anything is made. */

import { UserError } from "@lanyard/core";
import { type PolicyDocument, policySize } from "@lanyard/core/documents";

const INLINE_POLICY_LIMIT = 10_240;

/** Throws `UserError` when IAM would refuse this as the role's inline policy. */
export function checkInlinePolicy(role: string, document: PolicyDocument): void {
  const [size, limit] = [policySize(document), INLINE_POLICY_LIMIT].map((count) => count.toLocaleString("en-US"));
  if (policySize(document) <= INLINE_POLICY_LIMIT) return;
  throw new UserError(
    `The role ${role} would need a policy of ${size} characters, and IAM allows ${limit}. ` +
      "It names each of the accounts in lanyard.yaml, and each role that may have pod, irsa or node. " +
      "Replace lists of roles with an allow rule for their path, such as role/teams/payments/*, " +
      "or divide the accounts between stages.",
  );
}
