import * as sdk from "@aws-sdk/client-sts";
import type { Cloud } from "./cloud.ts";
import { allows, statementsIn } from "./iam/policy.ts";
import { type Call, type Caller, refuse, type Service } from "./service.ts";

const userIdOf = ({ principal, arn, account }: Caller) =>
  principal?.type === "role" ? `${principal.id}:${arn.split("/").at(-1)}` : (principal?.id ?? account);

export const stsService = (cloud: Cloud): Service => ({
  protocol: "query",
  sdk,
  permissions({ action, input }) {
    if (action !== "AssumeRole") return [];
    const resource = String(input.RoleArn);
    const context = { "aws:ResourceOrgID": cloud.organization?.idFor(resource.split(":")[4] ?? "") };
    return [{ action: "sts:AssumeRole", resource, context }];
  },
  operations: {
    GetCallerIdentity: (_input: object, { caller }: Call) => ({
      Account: caller.account,
      Arn: caller.arn,
      UserId: userIdOf(caller),
    }),

    AssumeRole({ RoleArn = "", RoleSessionName = "", Policy }: sdk.AssumeRoleRequest, { caller }: Call) {
      const account = RoleArn.split(":")[4] ?? "";
      const role = cloud.organization?.isLocked(account) ? undefined : cloud.iam({ account }).visible.at(RoleArn);
      const home = cloud.iam(caller);
      const own =
        (caller.principal && home.state.find(caller.principal.type, caller.principal.name)?.arn) ?? caller.arn;
      const names = [own, caller.account, `${home.prefix}:root`];
      const attempt = { action: "sts:AssumeRole", context: { "aws:PrincipalArn": own } };
      if (!role?.trust || !allows(statementsIn(role.trust), { ...attempt, principal: ["AWS", names] })) {
        refuse(
          "AccessDenied",
          `User: ${caller.arn} is not authorized to perform: sts:AssumeRole on resource: ${RoleArn}`,
          403,
        );
      }
      const { accessKeyId, secretAccessKey, sessionToken } = cloud.credentialsFor({
        account,
        role: role.name,
        session: RoleSessionName,
        policy: Policy,
      });
      // Clients judge expiry by the real time, whatever the sandbox's clock says.
      const Expiration = new Date(Date.now() + 3_600_000);
      return {
        Credentials: {
          AccessKeyId: accessKeyId,
          SecretAccessKey: secretAccessKey,
          SessionToken: sessionToken,
          Expiration,
        },
      };
    },
  },
});
