/** What a role's trust policy should be, from every cluster's needs and from its declaration. */

import type { Principal } from "@lanyard/core";
import { declaredRoles } from "@lanyard/core/config";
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
import { MARK_KEY, parseMark, sidPrefix } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import { hasExpired } from "@lanyard/core/requests";
import { readQuotas } from "../aws/iam.ts";
import type { Pass } from "../pass/pass.ts";
import { type ClusterRecord, clusterKey, knownClusters } from "../state/fleet.ts";
import { type FiledNeed, TRUST, type TrustRecord } from "../state/needs.ts";
import { itemsUnder } from "../state/records.ts";

export interface Intent {
  document: PolicyDocument;
  record: TrustRecord;
  /** Nothing is asked of the role. */
  isEmpty: boolean;
}

/** Only for a role that this deployment made: one that merely has a declared name is someone else's. */
function declaredTrust({ runtime }: Pass, role: Principal): PolicyDocument | undefined {
  const { config, account, region, deployment } = runtime;
  const ours = role.account === account && parseMark(role.tags[MARK_KEY])?.deployment === deployment;
  if (!ours || config.iam?.mode !== "enforce") return undefined;
  const declared = declaredRoles(config.iam, region).find(({ name }) => name.toLowerCase() === role.name.toLowerCase());
  return declared && (declared.trust ?? policyOf([]));
}

async function filedNeeds(pass: Pass, subject: string): Promise<FiledNeed[]> {
  const filed = itemsUnder<FiledNeed>((await pass.stored(subject)).items, "need#").map(({ data }) => data);
  return filed.filter((ask) => !hasExpired(ask, pass.now));
}

/** By the file in force, which a cluster's record may not have caught up with. */
const isEnforced = ({ runtime }: Pass, cluster: ClusterRecord) =>
  settingsFor(runtime.config, cluster)?.mode === "enforce";

async function enforcedAmong(pass: Pass, asks: FiledNeed[]): Promise<Set<string>> {
  const keys = [...new Set(asks.map(({ need }) => need.cluster))].map(clusterKey);
  const clusters = (await pass.runtime.table.getMany<ClusterRecord>(keys)).map(({ data }) => data);
  return new Set(clusters.flatMap((one) => (isEnforced(pass, one) ? one.arn : [])));
}

async function needsOf(pass: Pass, subject: string, role: Principal): Promise<FiledNeed[]> {
  const current = (await filedNeeds(pass, subject)).filter(({ mark }) => mark.principalId === role.id);
  for (const { until } of current) pass.alarm(TRUST, until);

  // What is there stays. Only a cluster that is enforced, by a rule that manages trust, may add to it.
  const missing = current.filter(({ need }) => !admits(role.trust, need));
  const enforced = await enforcedAmong(pass, missing);
  const mayAdd = ({ need, check }: FiledNeed) => !check && enforced.has(need.cluster) && !isDenied(role.trust, need);
  return current.filter((ask) => !missing.includes(ask) || mayAdd(ask));
}

/** Whether only clusters that are not enforced ask for the role, and nothing that its policy served has ended. */
export async function isOnlyObserved(pass: Pass, subject: string, role: Principal, last?: TrustRecord) {
  const asks = await filedNeeds(pass, subject);
  const standing = asks.map(({ need }) => describeNeed(need));
  if (asks.length === 0 || last?.needs.some((need) => !standing.includes(need))) return false;
  if ((await enforcedAmong(pass, asks)).size > 0) return false;
  // A stale writer can put back the statement of an enforced cluster that no longer asks.
  const own = ownPart(role.trust, sidPrefix(pass.runtime.deployment));
  return !(await knownClusters(pass.runtime)).some((one) => isEnforced(pass, one) && namesCluster(own, one));
}

export async function intentFor(pass: Pass, subject: string, role: Principal, last?: TrustRecord): Promise<Intent> {
  const prefix = sidPrefix(pass.runtime.deployment);
  const base = declaredTrust(pass, role);
  const own = ownPart(role.trust, prefix);
  const asks = await needsOf(pass, subject, role);
  // Under `trust: check`, a statement that someone else takes away is not ours to put back.
  const needs = asks.flatMap(({ need, check }) => (check && !admits(own, need) ? [] : need));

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
