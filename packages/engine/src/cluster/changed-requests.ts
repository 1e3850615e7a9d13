/** Goes over every request on a cluster with the index and the table alone, when what decides them has changed. */

import { formatPrincipalRef, invalid, type Principal, parsePrincipalKey, pending, refersTo } from "@lanyard/core";
import { type Answer, answerAll, type Decision, holdForApproval } from "@lanyard/core/policy";
import { formatSource, formatWord, readClusterTags, type Status } from "@lanyard/core/requests";
import { enrolledAccounts } from "../accounts.ts";
import { holdRemovals } from "../converge/approval.ts";
import { principalIndex } from "../runtime.ts";
import { type JobRecords, NO_RECORDS, type ScopeRecords, statusId } from "../state/items.ts";
import { CLUSTER } from "../state/jobs.ts";
import { saveAnswers } from "./answers.ts";
import type { ClusterContext } from "./context.ts";
import { decideOn, requestsOn } from "./sources.ts";

/** Everyone who asks for something here, or has any record, in order. */
export async function principalKeysOn({ pass, record }: ClusterContext, records: ScopeRecords): Promise<string[]> {
  const requests = requestsOn(pass.runtime, record);
  const candidates = await principalIndex(pass.runtime).candidates(requests);
  return [...new Set([...requests.principalKeys, ...candidates, ...records.keys()])].filter(parsePrincipalKey).sort();
}

function agrees({ grant, verdict, until }: Answer, status: Status | undefined): boolean {
  if (!status || status.until !== until) return false;
  // A word that the rules grant may be waiting on something else, which has its own retry.
  const heldUp = grant && verdict.reason === "InPlace" && (status.state === "pending" || status.state === "conflict");
  return status.reason === verdict.reason || Boolean(heldUp && status.reason !== "PrincipalNotFound");
}

const isRecorded = ({ answers }: Decision, { statuses }: JobRecords) =>
  answers.length === statuses.size && answers.every((answer) => agrees(answer, statuses.get(statusId(answer.id))));

/** Requests that reach no principal: a tag whose key cannot be read, or a group or permission set that is empty. */
function answersWithoutPrincipal(
  { pass, cluster, record }: ClusterContext,
  principals: Principal[],
): (Answer & { principal: string })[] {
  const unreadable = readClusterTags(cluster.tags).invalid.map(({ key, value, problem }) => {
    const source = { type: "cluster-tag", key } as const;
    const verdict = invalid("UnreadableTag", problem);
    return {
      id: formatSource(source),
      source,
      kind: "access" as const,
      word: value,
      text: value,
      verdict,
      principal: key,
    };
  });
  const empty = requestsOn(pass.runtime, record).forGroups.flatMap((request) => {
    const { via } = request.source;
    if (!via || principals.some((principal) => refersTo(via, principal, cluster.account))) return [];
    const [principal, account] = [formatPrincipalRef(via), via.account ?? cluster.account];
    const verdict = enrolledAccounts(pass.runtime).includes(account)
      ? pending("NoMembers", `No role or user answers to ${principal}.`)
      : pending("AccountNotEnrolled", `Lanyard cannot reach account ${account}.`);
    return answerAll(request, verdict).map((answer) => ({ ...answer, principal }));
  });
  return [...unreadable, ...empty];
}

/** Gives a job to each principal whose answers would change. True when too many removals must wait for approval. */
export async function queueChangedPrincipals(context: ClusterContext, records: ScopeRecords, fingerprint: string) {
  const { pass, cluster } = context;
  const lookups = await principalIndex(pass.runtime).lookUp(await principalKeysOn(context, records));
  const decided = [...lookups].map(([key, lookup]) => {
    const held = records.get(key) ?? NO_RECORDS;
    return { key, held, decision: decideOn(context, key, lookup, held) };
  });
  const removals = decided.flatMap(({ key, decision }) =>
    decision.endedByConfig.map(({ word }) => ("serviceAccount" in word ? `${key} as ${formatWord(word)}` : key)),
  );
  const holding = cluster.enforce && (await holdRemovals(pass, CLUSTER, [...new Set(removals)], fingerprint));
  if (holding) for (const { decision } of decided) holdForApproval(decision);

  const principals = [...lookups.values()].filter((lookup) => typeof lookup !== "string");
  await saveAnswers(context, CLUSTER, answersWithoutPrincipal(context, principals));
  const jobs = decided
    .filter(({ decision, held }) => !isRecorded(decision, held))
    .map(({ key, decision, held }) => {
      const kept = decision.answers.flatMap(({ grant, id }) => (grant ? statusId(id) : []));
      const revokes = [...held.statuses.keys()].some((id) => !kept.includes(id));
      return { name: key, revokes, ...pass.history.eventsBehind(CLUSTER) };
    });
  // Before the fingerprint is saved: after a crash in between, all this must be done again.
  await pass.requeue.addNow(...jobs);
  return holding;
}
