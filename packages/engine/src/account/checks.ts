/** What an account's sweep can tell from its lists. */

import { ListOpenIDConnectProvidersCommand, type RoleDetail } from "@aws-sdk/client-iam";
import type { Principal } from "@lanyard/core";
import { isEksProvider, issuerOf, openToAnyPod, withoutScheme } from "@lanyard/core/documents";
import { type Home, regionsIn } from "../accounts.ts";
import type { Check } from "../converge/check.ts";
import type { Pass } from "../converge/pass.ts";
import { accountOfScope } from "../scopes.ts";
import type { ClusterRecord } from "../state/fleet.ts";
import { outdatedAccountRole } from "./enrolment-check.ts";

type AccountCheck = Check<Home & { stage: string; swept: string; principals: Principal[]; roles: RoleDetail[] }>;

const openTrust: AccountCheck = {
  name: "roles",
  reasons: ["OpenTrust"],
  async *run({ partition, principals }) {
    for (const { arn, account, trust, path } of principals) {
      const open = trust && !path.startsWith("/aws-service-role/") && openToAnyPod(trust, partition, account);
      if (!open) continue;
      const who =
        open === "pod" ? "Any pod in the account that is given an association" : "Any service account of the cluster";
      yield { resource: arn, reason: "OpenTrust", message: `${who} can assume ${arn}.` };
    }
  },
};

export const ACCOUNT_CHECKS: AccountCheck[] = [openTrust, outdatedAccountRole];

/** Only where every cluster of the issuer's region is known. It may still serve a cluster in an account that is not enrolled. */
export async function reportOrphanProviders({ runtime, scope, aws, findings }: Pass, fleet: ClusterRecord[]) {
  const account = accountOfScope(scope);
  const listed = await aws.iam(account).send(new ListOpenIDConnectProvidersCommand());
  findings.reset("providers");
  const issuers = new Set(fleet.map(({ issuer }) => issuer && withoutScheme(issuer)));
  for (const { Arn = "" } of listed.OpenIDConnectProviderList ?? []) {
    const issuer = issuerOf(Arn);
    const watched = regionsIn(runtime, account).some((region) => issuer.includes(`.${region}.`));
    if (!isEksProvider(Arn) || !watched || issuers.has(issuer)) continue;
    const message = `No cluster in an enrolled account has the issuer ${issuer}.`;
    findings.raise("providers", Arn, { reason: "OrphanProvider", message });
  }
}
