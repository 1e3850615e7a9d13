/** `grant` checks the rules, then writes the tag. */

import {
  formatPrincipalRef,
  formatTime,
  isPassing,
  orProblem,
  type PrincipalRef,
  REMEDIES,
  type Reason,
  UserError,
  type Word,
} from "@lanyard/core";
import { type Answer, allowsWord } from "@lanyard/core/policy";
import {
  formatSource,
  formatTagKey,
  formatTagValue,
  formatWord,
  hasExpired,
  readClusterTags,
  readPrincipalTags,
  type Status,
  type TagValue,
} from "@lanyard/core/requests";
import { inParallel } from "@lanyard/engine/async";
import { recordsIn } from "@lanyard/engine/state/records";
import { type Connection, pollUntil, RUNTIME, type WaitOptions } from "./connection.ts";
import { chooseTagHolder, evaluateRequests, shortestTarget } from "./requests.ts";
import { openClusterByName, resolvePrincipals } from "./resolve.ts";
import { retag, type TagChanges, withChanges } from "./retag.ts";

/** Whether an answer or a status is about one of these words. */
const isAmong = (words: Word[], { kind, word }: { kind: string; word: string }): boolean =>
  words.some((one) => one.kind === kind && formatWord(one) === word);

const isTimed = (key: string) => /^lanyard\/\w+\.until-[\w-]+\//.test(key);

/** The first tag that can take the words: one that is not there, or that ends when they do and has room. */
function chooseTag(
  existing: { key: string; value: string; asks: TagValue }[],
  keyWith: (label: string) => string,
  words: Word[],
  until?: number,
): [key: string, value: string] {
  // An end belongs to a whole tag, so each end gets a tag of its own and leaves lasting access as it is.
  const label = until ? `until-${formatTime(until).replace(/\W/g, "")}` : "";
  for (let count = 1; ; count++) {
    const key = keyWith([label, count > 1 && count].filter(Boolean).join("-"));
    const tag = existing.find((one) => one.key.toLowerCase() === key.toLowerCase());
    if (!tag) return [key, formatTagValue(words, until)];
    // IAM takes keys that differ by case for one tag, though `Prod` and `prod` are two clusters.
    if (tag.key !== key || !("words" in tag.asks) || tag.asks.until !== until) continue;
    const all = [...tag.asks.words, ...words];
    const value = orProblem(() => formatTagValue(all, until));
    if (typeof value === "string") return [key, value];
  }
}

/** The remedies that read differently when it is this command that writes the tag. */
const NEXT: Partial<Record<Reason, string>> = {
  UntilRequired: "Add --for or --until.",
  TooLong: "Ask for less time.",
  Expired: "Give an end that is in the future.",
};

export interface Granted {
  cluster: { arn: string; name: string; enforced: boolean };
  words: Word[];
  retagged: TagChanges[];
  /** Those who now ask, and the tags by which they do. */
  subjects: string[];
  sources: string[];
  /** Other requests that give as much for longer, so that the access will not end when this one does. */
  outlasting: Pick<Status, "principal" | "kind" | "word" | "source" | "until">[];
}

const outlasts = ({ grant }: Answer, words: Word[], until = Infinity) =>
  grant && (grant.until ?? Infinity) > until && words.some((word) => allowsWord(grant.word, word));

export async function grant(connection: Connection, typed: PrincipalRef, where: string, words: Word[], until?: number) {
  const site = await openClusterByName(connection[RUNTIME], where);
  const members = await resolvePrincipals(connection[RUNTIME], typed, site.cluster.account);
  const { ref, principal } = chooseTagHolder(typed, members);
  if (!principal && words.some(({ kind }) => kind !== "access"))
    throw new UserError("pod, irsa and node need a role that can be tagged.");

  const before = principal?.tags ?? site.cluster.tags;
  const existing = principal ? readPrincipalTags(before) : readClusterTags(before).grants;
  const changes: TagChanges["tags"] = {};
  // A resource holds only 50 tags, so this command clears up after itself.
  for (const { key, asks } of existing)
    if (isTimed(key) && "words" in asks && hasExpired(asks, site.pass.now)) changes[key] = undefined;
  const keys = [...new Set(words.map(({ kind }) => kind))].map((kind) => {
    const keyWith = (label: string) =>
      principal
        ? formatTagKey(kind, shortestTarget(site, principal), label)
        : formatTagKey("grant", formatPrincipalRef(ref), label);
    const ofKind = words.filter((word) => word.kind === kind);
    const [key, value] = chooseTag(existing, keyWith, ofKind, until);
    changes[key] = value;
    return key;
  });

  const after = withChanges(before, changes);
  const outlasting: Granted["outlasting"] = [];
  for (const [subject, lookup] of members) {
    const answers = await (principal
      ? evaluateRequests(site, subject, { ...principal, tags: after })
      : evaluateRequests(site, subject, lookup, after));
    for (const { kind, word, source, until: end } of answers.filter((answer) => outlasts(answer, words, until))) {
      const holder = typeof lookup === "object" ? lookup.arn : subject;
      outlasting.push({ principal: holder, kind, word, source: formatSource(source), until: end });
    }
    const refused = answers.filter(
      (answer) => keys.includes(answer.source.key) && !answer.grant && isAmong(words, answer),
    );
    if (refused.length === 0) continue;
    const causes = refused.map(
      ({ word, verdict }) => `${word} would be ${verdict.state} (${verdict.reason}): ${verdict.message}`,
    );
    const next = new Set(refused.map(({ verdict: { reason } }) => NEXT[reason] ?? REMEDIES[reason]));
    throw new UserError([...causes, ["No tag was written.", ...next].join(" ")].join("\n"));
  }
  const sources = keys.map((key) => formatSource(principal ? { type: "tag", key } : { type: "cluster-tag", key }));
  const retagged = await retag(site, principal, changes);
  const cluster = { arn: site.cluster.arn, name: site.cluster.name, enforced: site.enforce };
  return { cluster, words, retagged, subjects: members.map(([subject]) => subject), sources, outlasting };
}

/** The rules allow the words, so a denial or a removal is the answer to an earlier tag. */
const isFinal = ({ state, reason }: Status) => !isPassing(reason) && state !== "denied" && reason !== "RemovalPending";

export async function waitForGrant(connection: Connection, granted: Granted, options: WaitOptions) {
  const { cluster, subjects, sources, words } = granted;
  let requests: Status[] = [];
  const answered = await pollUntil(connection, options, async () => {
    const items = await inParallel(subjects, (subject) => connection[RUNTIME].table.ofSubject(cluster.arn, subject));
    const { statuses } = recordsIn(items.flat());
    requests = [...statuses.values()].filter((status) => sources.includes(status.source) && isAmong(words, status));
    return requests.filter(isFinal).length >= subjects.length * words.length;
  });
  return { requests, timedOut: !answered };
}
