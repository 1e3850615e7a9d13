import type { RoleDetail } from "@aws-sdk/client-iam";
import { accountRoleArn, ENROLMENT_TAG, enrolmentDigest, roleName } from "@lanyard/deployment";
import type { Home } from "../accounts.ts";
import { tagsOf } from "../aws/iam.ts";
import type { Check } from "../converge/check.ts";

/** An enrolled account is deployed apart from Lanyard, so it can fall behind the file. */
export const outdatedAccountRole: Check<Home & { stage: string; swept: string; roles: RoleDetail[] }> = {
  name: "enrolment",
  reasons: ["AccountRoleOutdated"],
  async *run({ swept, roles, ...home }) {
    if (swept === home.account) return;
    const arn = accountRoleArn(home, swept);
    const role = roles.find(({ Arn }) => Arn === arn);
    const digest = tagsOf(role?.Tags)[ENROLMENT_TAG];
    // The first template had no tag. Any other role without one is its owner's own work.
    const isFromTemplate = digest !== undefined || role?.RoleName === roleName(home.stage, "account");
    if (!isFromTemplate || digest === enrolmentDigest(home.config)) return;
    const message = `Account ${swept} was enrolled for another lanyard.yaml or version, so it may refuse calls, or send no events.`;
    yield { resource: arn, reason: "AccountRoleOutdated", message };
  },
};
