/**
 * Permissions come from the file, so taking something out of it can take away the means to clean up after it.
 * They cannot be kept for that alone: IAM has no permission that only narrows a trust policy.
 */

import { resourceCovers, type Statement } from "@lanyard/core/documents";
import { reconcileAccount } from "./permissions/accounts.ts";
import { manageDeclaredIam } from "./permissions/declared-iam.ts";
import type { Target } from "./target.ts";

/** Either ends the trust that Lanyard has put on a role. */
const ENDS_TRUST = ["iam:UpdateAssumeRolePolicy", "iam:DeleteRole"];

function rolesInReach(target: Target, account: string): string[] {
  const statements: Statement[] = [
    ...reconcileAccount(target, account),
    ...(account === target.account ? manageDeclaredIam(target) : []),
  ];
  return statements
    .filter(({ Effect, Action = [] }) => Effect === "Allow" && [Action].flat().some((one) => ENDS_TRUST.includes(one)))
    .flatMap(({ Resource = [] }) => Resource);
}

/** The test of whether this deployment may take its statements out of a role, or out of all that match a pattern. */
export function mayEndTrustIn(target: Target, account: string): (roleArn: string) => boolean {
  const patterns = rolesInReach(target, account);
  return (roleArn) => patterns.some((pattern) => resourceCovers(pattern, roleArn));
}

/** From the two files alone. If false, nothing can be stranded, whatever Lanyard has made. */
export function losesCleanUp(before: Target, after: Target): boolean {
  const accountsOf = ({ account, config }: Target) => [account, ...config.accounts.map(({ id }) => id)];
  const [was, is] = [before.config.iam, after.config.iam];
  if (was && !(is && was.path.startsWith(is.path))) return true;
  if (before.config.organization && !after.config.organization) return true;
  return accountsOf(before).some(
    (account) =>
      !accountsOf(after).includes(account) || !rolesInReach(before, account).every(mayEndTrustIn(after, account)),
  );
}
