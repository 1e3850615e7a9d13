/** What a role's trust policy should be, from every cluster's requests and from its declaration. */

import type { Principal } from "@lanyard/core";
import { declaredRoles, type RoleSpec, sectionOfPath } from "@lanyard/core/config";
import {
  admits,
  DEFAULT_TRUST_LIMIT,
  describeNeed,
  isDenied,
  namesCluster,
  ownPart,
  type PolicyDocument,
  policyDigest,
  policyOf,
  renderTrust,
} from "@lanyard/core/documents";
import { namespaceOwning } from "@lanyard/core/namespaces";
import { isLive, MARK_KEY, parseMark, sidPrefix } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import { hasExpired } from "@lanyard/core/requests";
import { readQuotas } from "../aws/iam.ts";
import type { Pass } from "../converge/pass.ts";
import type { Runtime } from "../runtime.ts";
import { accountScope } from "../scopes.ts";
import { type ClusterRecord, knownClusters } from "../state/fleet.ts";
import { readClaim } from "../state/items.ts";
import { TRUST } from "../state/jobs.ts";
import { namespaceKind } from "../state/namespace-iam.ts";
import { type FiledTrustRequest, type TrustRecord, trustRequestsIn } from "../state/trust.ts";

export interface DesiredTrust {
  document: PolicyDocument;
  record: TrustRecord;
  /** Nothing is asked of the role. */
  isEmpty: boolean;
}

/** Lanyard's own statements in a role's trust policy. */
export const ownTrust = ({ deployment }: Runtime, { trust }: Principal) => ownPart(trust, sidPrefix(deployment));

/** As its account last claimed it. Without a claim nothing is known, and the policy is left as it is. */
async function namespaceTrust(runtime: Runtime, { account, name }: Principal) {
  const scope = accountScope(runtime, account);
  const claim = await readClaim<RoleSpec>(runtime, scope, namespaceKind("role"), name.toLowerCase());
  return claim && isLive(claim) ? claim.spec.trust : undefined;
}

/** Only for a role that this deployment made: one that merely has a declared name is someone else's. */
async function declaredTrust({ runtime }: Pass, role: Principal): Promise<PolicyDocument | undefined> {
  const { config, account, region, deployment } = runtime;
  if (parseMark(role.tags[MARK_KEY])?.deployment !== deployment) return undefined;
  if (namespaceOwning(role)) return namespaceTrust(runtime, role);
  // A pod's role trusts its service account and nothing else.
  if (sectionOfPath(role.path)) return policyOf([]);
  if (role.account !== account || config.iam?.mode !== "enforce") return undefined;
  const declared = declaredRoles(config.iam, region).find(({ name }) => name.toLowerCase() === role.name.toLowerCase());
  return declared && (declared.trust ?? policyOf([]));
}

const currentRequests = async ({ records, now }: Pass, principalKey: string) =>
  trustRequestsIn(await records.of(principalKey)).filter((request) => !hasExpired(request, now));

/** By the file in force, which a cluster's record may not have caught up with. */
const isEnforced = ({ runtime }: Pass, cluster: ClusterRecord) =>
  settingsFor(runtime.config, cluster)?.mode === "enforce";

async function enforcedAmong(pass: Pass, requests: FiledTrustRequest[]): Promise<Set<string>> {
  const clusters = await knownClusters(pass.runtime, [...new Set(requests.map(({ need }) => need.cluster))]);
  return new Set(clusters.flatMap((one) => (isEnforced(pass, one) ? one.arn : [])));
}

async function requestsToServe(pass: Pass, principalKey: string, role: Principal): Promise<FiledTrustRequest[]> {
  const current = (await currentRequests(pass, principalKey)).filter(({ mark }) => mark.principalId === role.id);
  for (const { until } of current) pass.requeue.at(TRUST, until);

  // What is there stays. Only a cluster that is enforced, by a rule that manages trust, may add to it.
  const missing = current.filter(({ need }) => !admits(role.trust, need));
  const enforced = await enforcedAmong(pass, missing);
  const mayAdd = ({ need, check }: FiledTrustRequest) =>
    !check && enforced.has(need.cluster) && !isDenied(role.trust, need);
  return current.filter((request) => !missing.includes(request) || mayAdd(request));
}

/** Whether only clusters that are not enforced ask for the role, and nothing that its policy served has ended. */
export async function isOnlyObserved(pass: Pass, principalKey: string, role: Principal, last?: TrustRecord) {
  const requests = await currentRequests(pass, principalKey);
  const standing = requests.map(({ need }) => describeNeed(need));
  if (requests.length === 0 || last?.needs.some((need) => !standing.includes(need))) return false;
  if ((await enforcedAmong(pass, requests)).size > 0) return false;
  // A stale writer can put back the statement of an enforced cluster that no longer wants it.
  const own = ownTrust(pass.runtime, role);
  return !(await knownClusters(pass.runtime)).some((one) => isEnforced(pass, one) && namesCluster(own, one));
}

export async function desiredTrustOf(
  pass: Pass,
  principalKey: string,
  role: Principal,
  last?: TrustRecord,
): Promise<DesiredTrust> {
  const prefix = sidPrefix(pass.runtime.deployment);
  const base = await declaredTrust(pass, role);
  const own = ownPart(role.trust, prefix);
  const requests = await requestsToServe(pass, principalKey, role);
  // Under `trust: check`, a statement that someone else takes away is not ours to put back.
  const needs = requests.flatMap(({ need, check }) => (check && !admits(own, need) ? [] : need));

  const input = { current: role.trust, base, needs, sidPrefix: prefix };
  let limit = DEFAULT_TRUST_LIMIT;
  let { document, refused } = renderTrust({ ...input, limit });
  if (refused.length > 0) {
    limit = (await readQuotas(pass.aws.iam(role.account))).AssumeRolePolicySizeQuota ?? limit;
    ({ document, refused } = renderTrust({ ...input, limit }));
  }
  const why = (size: number) => `The trust policy would have ${size} characters, and the account's limit is ${limit}.`;
  const record = {
    needs: needs
      .filter((need) => !refused.some((one) => one.need === need))
      .map(describeNeed)
      .sort(),
    refused: Object.fromEntries(refused.map(({ need, size }) => [describeNeed(need), why(size)])),
    own: policyDigest(ownPart(document, prefix)),
    base: base && policyDigest(base),
  };
  // A declared role that was made with the right trust needs no claim of its own until something changes.
  const asMade = !last && base && role.trust && policyDigest(role.trust) === policyDigest(document);
  return { document, record, isEmpty: needs.length === 0 && (!base || Boolean(asMade)) };
}
