/** `grant` checks the rules, then writes the tag. */

import {
  formatPrincipalRef,
  formatTime,
  isPassing,
  orProblem,
  type PrincipalRef,
  REMEDIES,
  type Reason,
  type Tags,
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
import { inParallel, mergeRecords, readJobRecords } from "@lanyard/engine";
import { type Connection, pollUntil, RUNTIME, type WaitOptions } from "./connection.ts";
import { editTags } from "./edit-tags.ts";
import { chooseTagHolder, evaluateRequests, shortestTarget } from "./requests.ts";
import { openClusterByName, resolvePrincipals } from "./resolve.ts";
import { type TagChanges, taggableCluster, taggablePrincipal, withChanges } from "./retag.ts";

/** Whether an answer or a status is about one of these words. */
const isAmong = (words: Word[], { kind, word }: { kind: string; word: string }): boolean =>
  words.some((one) => one.kind === kind && formatWord(one) === word);

const isTimed = (key: string) => /^lanyard\/\w+\.until-[\w-]+\//.test(key);

/** The first tag that can take the words: one that is not there, or that ends when they do and has room. */
function chooseTag(
  existing: { key: string; value: string; parsed: TagValue }[],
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
    if (tag.key !== key || !("words" in tag.parsed) || tag.parsed.until !== until) continue;
    const all = [...tag.parsed.words, ...words];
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
  principalKeys: string[];
  sources: string[];
  /** Other requests that give as much for longer, so that the access will not end when this one does. */
  outlasting: Pick<Status, "principal" | "kind" | "word" | "source" | "until">[];
}

const outlasts = ({ grant }: Answer, words: Word[], until = Infinity) =>
  grant && (grant.until ?? Infinity) > until && words.some((word) => allowsWord(grant.word, word));

export async function grant(connection: Connection, typed: PrincipalRef, where: string, words: Word[], until?: number) {
  const context = await openClusterByName(connection[RUNTIME], where);
  const members = await resolvePrincipals(connection[RUNTIME], typed, context.cluster.account);
  const { ref, principal } = chooseTagHolder(typed, members);
  if (!principal && words.some(({ kind }) => kind !== "access"))
    throw new UserError("pod, irsa and node need a role that can be tagged.");

  function addWords(tags: Tags) {
    const existing = principal ? readPrincipalTags(tags) : readClusterTags(tags).grants;
    const changes: TagChanges["tags"] = {};
    // A resource holds only 50 tags, so this command clears up after itself.
    for (const { key, parsed } of existing)
      if (isTimed(key) && "words" in parsed && hasExpired(parsed, context.pass.now)) changes[key] = undefined;
    for (const kind of new Set(words.map(({ kind }) => kind))) {
      const keyWith = (label: string) =>
        principal
          ? formatTagKey(kind, shortestTarget(context, principal), label)
          : formatTagKey("grant", formatPrincipalRef(ref), label);
      const ofKind = words.filter((word) => word.kind === kind);
      const [key, value] = chooseTag(existing, keyWith, ofKind, until);
      changes[key] = value;
    }
    return changes;
  }

  const before = principal?.tags ?? context.cluster.tags;
  const changes = addWords(before);
  const keys = Object.keys(withChanges({}, changes));
  const after = withChanges(before, changes);
  const outlasting: Granted["outlasting"] = [];
  for (const [principalKey, lookup] of members) {
    const answers = await (principal
      ? evaluateRequests(context, principalKey, { ...principal, tags: after })
      : evaluateRequests(context, principalKey, lookup, after));
    for (const { kind, word, source, until: end } of answers.filter((answer) => outlasts(answer, words, until))) {
      const holder = typeof lookup === "object" ? lookup.arn : principalKey;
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
  const holder = principal ? taggablePrincipal(connection[RUNTIME], principal) : taggableCluster(context);
  const { retagged, readBack } = await editTags(holder, addWords);
  await readBack(connection.wait);
  const cluster = { arn: context.cluster.arn, name: context.cluster.name, enforced: context.cluster.enforce };
  return {
    cluster,
    words,
    retagged,
    principalKeys: members.map(([principalKey]) => principalKey),
    sources,
    outlasting,
  };
}

/** The rules allow the words, so a denial or a removal is the answer to an earlier tag. */
const isFinal = ({ state, reason }: Status) => !isPassing(reason) && state !== "denied" && reason !== "RemovalPending";

export async function waitForGrant(connection: Connection, granted: Granted, options: WaitOptions) {
  const { cluster, principalKeys, sources, words } = granted;
  let requests: Status[] = [];
  const answered = await pollUntil(connection, options, async () => {
    const records = await inParallel(principalKeys, (principalKey) =>
      readJobRecords(connection[RUNTIME], cluster.arn, principalKey),
    );
    const { statuses } = mergeRecords(records);
    requests = statuses.filter((status) => sources.includes(status.source) && isAmong(words, status));
    return requests.filter(isFinal).length >= principalKeys.length * words.length;
  });
  return { requests, timedOut: !answered };
}
