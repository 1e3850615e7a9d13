/** Goes over every request on a cluster with the index and the table alone, when what decides them has changed. */

import { formatPrincipalRef, invalid, type Principal, parsePrincipalKey, pending, refersTo } from "@lanyard/core";
import { type Answer, answerAll, type Decision } from "@lanyard/core/policy";
import { formatSource, formatWord, readClusterTags, type Status } from "@lanyard/core/requests";
import { holdRemovals } from "../pass/approval.ts";
import { enrolledAccounts } from "../runtime.ts";
import { directoryOf } from "../state/directory.ts";
import { schedule } from "../state/jobs.ts";
import { type Records, recordsIn, statusKey } from "../state/records.ts";
import type { Item } from "../state/table.ts";
import { saveAnswers } from "./answers.ts";
import { decideFor, holdOverruled } from "./serve.ts";
import { CLUSTER, type Site } from "./site.ts";

/** Everyone who asks for something here, or has any record, in order. */
export async function subjectsOn(site: Site, stored: Map<string, Item[]>): Promise<string[]> {
  const candidates = await directoryOf(site.pass.runtime).candidates(site.asks);
  return [...new Set([...site.asks.subjects, ...candidates, ...stored.keys()])].filter(parsePrincipalKey).sort();
}

function agrees({ grant, verdict, until }: Answer, status: Status | undefined): boolean {
  if (!status || status.until !== until) return false;
  // A word that the rules grant may be waiting on something else, which has its own retry.
  const heldUp = grant && verdict.reason === "InPlace" && (status.state === "pending" || status.state === "conflict");
  return status.reason === verdict.reason || Boolean(heldUp && status.reason !== "PrincipalNotFound");
}

const isRecorded = (subject: string, { answers }: Decision, { statuses }: Records) =>
  answers.length === statuses.size &&
  answers.every((answer) => agrees(answer, statuses.get(statusKey(subject, answer.id))));

/** Requests that reach no principal: a tag whose key cannot be read, or a group or permission set that is empty. */
function unaddressed(site: Site, principals: Principal[]): (Answer & { principal: string })[] {
  const { cluster, asks, pass } = site;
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
  const empty = asks.collective.flatMap((ask) => {
    const { via } = ask.source;
    if (!via || principals.some((principal) => refersTo(via, principal, cluster.account))) return [];
    const [principal, account] = [formatPrincipalRef(via), via.account ?? cluster.account];
    const verdict = enrolledAccounts(pass.runtime).includes(account)
      ? pending("NoMembers", `No role or user answers to ${principal}.`)
      : pending("AccountNotEnrolled", `Lanyard cannot reach account ${account}.`);
    return answerAll(ask, verdict).map((answer) => ({ ...answer, principal }));
  });
  return [...unreadable, ...empty];
}

/** Gives a job to each principal whose answers would change. True when too many removals must wait for approval. */
export async function review(site: Site, stored: Map<string, Item[]>, fingerprint: string): Promise<boolean> {
  const { pass } = site;
  const lookups = await directoryOf(pass.runtime).lookUp(await subjectsOn(site, stored));
  const cases = [...lookups].map(([subject, lookup]) => {
    const records = recordsIn(stored.get(subject) ?? []);
    return { subject, records, decision: decideFor(site, subject, lookup, records) };
  });
  const removals = cases.flatMap(({ subject, decision }) =>
    decision.endedByConfig.map(({ word }) =>
      "serviceAccount" in word ? `${subject} as ${formatWord(word)}` : subject,
    ),
  );
  const holding = site.enforce && (await holdRemovals(pass, CLUSTER, [...new Set(removals)], fingerprint));
  if (holding) for (const { decision } of cases) holdOverruled(decision);

  await saveAnswers(
    site,
    CLUSTER,
    unaddressed(
      site,
      [...lookups.values()].filter((lookup) => typeof lookup !== "string"),
    ),
  );
  const hints = cases
    .filter(({ subject, decision, records }) => !isRecorded(subject, decision, records))
    .map(({ subject, decision, records }) => {
      const kept = decision.answers.flatMap(({ grant, id }) => (grant ? statusKey(subject, id) : []));
      const revokes = [...records.statuses.keys()].some((key) => !kept.includes(key));
      return { scope: pass.scope, name: subject, revokes, actor: pass.actorFor(CLUSTER) };
    });
  // Before the fingerprint is saved: a crash in between must lead to another review.
  if (!pass.dry) await schedule(pass.runtime, hints);
  return holding;
}
