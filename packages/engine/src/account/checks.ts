/** What the account's sweep can tell from one list of all its roles. */

import { ListOpenIDConnectProvidersCommand } from "@aws-sdk/client-iam";
import { type Principal, parsePrincipalKey, principalKeyOf } from "@lanyard/core";
import { isEksProvider, issuerOf, openToAnyPod, ownPart, statementsOf, withoutScheme } from "@lanyard/core/documents";
import { MARK_KEY, sidPrefix } from "@lanyard/core/plan";
import { watchedRegions } from "@lanyard/core/policy";
import { inParallel } from "../async.ts";
import { commit } from "../pass/commit.ts";
import { Pass } from "../pass/pass.ts";
import { tendTrust } from "../role/trust.ts";
import type { ClusterRecord } from "../state/fleet.ts";
import { partitionOfRoles, scopeOfRole } from "../state/needs.ts";
import { bySubject } from "../state/records.ts";

/** Dry passes over every role in whose trust Lanyard has a say. Gives those that would do something. */
export async function surveyTrust({ runtime }: Pass, account: string, principals: Principal[]): Promise<Pass[]> {
  const records = bySubject(await runtime.table.list(partitionOfRoles(runtime, account)));
  const prefix = sidPrefix(runtime.deployment);
  const roles = new Map(
    principals.flatMap((one) => (one.type === "role" ? [[principalKeyOf(one), one] as const] : [])),
  );
  const marked = [...roles].filter(
    ([, role]) => role.tags[MARK_KEY] || statementsOf(ownPart(role.trust, prefix)).length > 0,
  );
  const subjects = [...new Set([...records.keys(), ...marked.map(([subject]) => subject)])].filter(parsePrincipalKey);
  const passes = await inParallel(subjects, async (subject) => {
    const pass = new Pass(runtime, scopeOfRole(runtime, subject)).preload(records);
    await tendTrust(pass, subject, roles.get(subject) ?? "missing");
    await commit(pass);
    return pass;
  });
  return passes.filter(({ touched }) => touched.size > 0);
}

export function reportOpenTrust(pass: Pass, subject: string, principals: Principal[]): void {
  for (const { arn, account, trust, path } of principals) {
    const open =
      trust && !path.startsWith("/aws-service-role/") && openToAnyPod(trust, pass.runtime.partition, account);
    if (!open) continue;
    const who =
      open === "pod" ? "Any pod in the account that is given an association" : "Any service account of the cluster";
    pass.find(subject, arn, { reason: "OpenTrust", message: `${who} can assume ${arn}.` });
  }
}

/** Only where every cluster of the issuer's region is known. It may still serve a cluster in an account that is not enrolled. */
export async function reportOrphanProviders(pass: Pass, subject: string, account: string, fleet: ClusterRecord[]) {
  const { config, region } = pass.runtime;
  const listed = await pass.aws.iam(account).send(new ListOpenIDConnectProvidersCommand());
  pass.cover(subject);
  const issuers = new Set(fleet.map(({ issuer }) => issuer && withoutScheme(issuer)));
  for (const { Arn = "" } of listed.OpenIDConnectProviderList ?? []) {
    const issuer = issuerOf(Arn);
    const watched = watchedRegions(config, account, region).some((one) => issuer.includes(`.${one}.`));
    if (!isEksProvider(Arn) || !watched || issuers.has(issuer)) continue;
    pass.find(subject, Arn, {
      reason: "OrphanProvider",
      message: `No cluster in an enrolled account has the issuer ${issuer}.`,
    });
  }
}
