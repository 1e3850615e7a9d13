import { parseArn, pending, principalKeyOfArn, type Verdict } from "@lanyard/core";
import { providerArn, trustTemplate } from "@lanyard/core/documents";
import { isLive, type TrustRequest } from "@lanyard/core/plan";
import { readClusterTags } from "@lanyard/core/requests";
import type { ProviderSpec } from "../kinds/provider.ts";
import { converge, observe } from "../pass/converge.ts";
import type { Outcome } from "../pass/outcome.ts";
import { claimsOf, type Records } from "../state/records.ts";
import { CLUSTER, type Site } from "./site.ts";

/** The subject of the providers' claims. */
export const PROVIDERS = "provider";

const CONFIG_MAP = "kube-public/lanyard-oidc";
const READY: ProviderSpec = { audience: true };

/** A role trusts the provider in its own account, wherever the cluster is. */
export const providerIn = ({ pass, cluster }: Site, account: string): string =>
  providerArn(pass.runtime.partition, account, cluster.issuer ?? "");

function gapIn({ step: { key, observed, action }, verdict }: Outcome<ProviderSpec>): Verdict | undefined {
  const lacksAudience = action === "leave" && observed.state === "present" && !observed.spec.audience;
  return lacksAudience ? pending("ProviderLacksAudience", `${key} does not accept sts.amazonaws.com.`) : verdict;
}

/** Makes the provider that a role needs, where that is allowed. Answers with what keeps it from working. */
export async function secureProvider(site: Site, account: string, subject: string): Promise<Verdict | undefined> {
  const { pass, kinds, enforce } = site;
  const key = providerIn(site, account);
  const none = pending("NoOidcProvider", `Account ${account} has no OIDC provider for this cluster.`);
  if (!site.cluster.issuer) return none;
  // The sweep has only just checked this one.
  if (pass.dry && site.record.provider === key) return undefined;
  if (!site.wantsOidc) {
    const observed = await observe(kinds.provider, key);
    if (observed.state !== "present") return observed.state === "absent" ? none : observed.problem;
    return gapIn({ step: { key, subject, observed, action: "leave", why: "Usable" } });
  }
  const desired = [{ key, subject, spec: READY, grants: [] }];
  const [outcome] = await converge(pass, kinds.provider, { desired, claims: [], enforce });
  const gap = outcome && gapIn(outcome);
  return gap?.reason === "Planned" ? undefined : gap;
}

/** Those that a trust statement names, and those already made for a request that waits for something else. */
function providersInUse(site: Site, { claims, statuses }: Records): string[] {
  const live = claims.filter(isLive);
  const trusted = claimsOf<TrustRequest>(live, "trust").flatMap(({ spec: { need } }) =>
    need.kind === "irsa" ? need.provider : [],
  );
  const awaited = [...statuses.values()]
    .filter(({ kind, state }) => kind === "irsa" && (state === "pending" || state === "conflict"))
    .map(({ principal }) => providerIn(site, parseArn(principal)?.account ?? ""));
  const made = claimsOf(live, PROVIDERS).map(({ key }) => key);
  return [...trusted, ...made.filter((key) => awaited.includes(key))];
}

/** Keeps the cluster's providers and the ConfigMap that describes them. Gives the ARN of its own, if that works. */
export async function tendOidc(site: Site, records: Records): Promise<string | undefined> {
  const { pass, cluster, kinds, enforce } = site;
  // A mistyped tag keeps what it last asked for, so no claim is put up for removal.
  const keeps = site.settings && !site.wantsOidc && readClusterTags(cluster.tags).oidcUnreadable;
  const held = keeps ? [] : records.claims;
  pass.cover(PROVIDERS);
  const own = providerIn(site, cluster.account);
  const wanted = site.wantsOidc && cluster.issuer ? [...new Set([own, ...providersInUse(site, records)])] : [];
  const outcomes = await converge(pass, kinds.provider, {
    desired: wanted.map((key) => ({ key, subject: PROVIDERS, spec: READY })),
    claims: claimsOf(held, PROVIDERS),
    enforce,
  });
  const outcome = outcomes.find(({ desired }) => desired?.key === own);
  const gap = outcome && gapIn(outcome);
  if (gap?.reason === "ProviderLacksAudience") pass.find(PROVIDERS, own, gap);

  const data = { issuer: cluster.issuer ?? "", "provider-arn": own, "trust-policy.json": trustTemplate(own) };
  if (site.hasKubernetes) {
    const desired = wanted.length > 0 ? [{ key: CONFIG_MAP, subject: CLUSTER, spec: data }] : [];
    await converge(pass, kinds.configMap, { desired, claims: claimsOf(held, kinds.configMap.name), enforce });
  }

  if (outcome) return !gap || (outcome.unchanged && site.record.provider) ? own : undefined;
  const observed = site.settings && cluster.issuer ? await observe(kinds.provider, own) : undefined;
  if (observed?.state === "unknown") return site.record.provider;
  return observed?.state === "present" && observed.spec.audience ? own : undefined;
}

/** The answers to IRSA requests turn on the provider, so they are looked at again when it comes or goes. */
export function revisitIrsa(
  { pass, cluster, record }: Site,
  { statuses }: Records,
  provider: string | undefined,
): void {
  for (const { kind, state, principal } of statuses.values()) {
    if (kind !== "irsa" || parseArn(principal)?.account !== cluster.account) continue;
    const outdated = provider ? provider !== record.provider : state === "granted";
    const name = principalKeyOfArn(principal);
    if (outdated && name) pass.wake({ name });
  }
}
