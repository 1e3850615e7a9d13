/** `grant` checks the rules, then writes the tag. */

import {
  formatPrincipalRef,
  formatTime,
  orProblem,
  type Principal,
  type PrincipalRef,
  permissionSetOf,
  REMEDIES,
  type Reason,
  UserError,
  type Word,
} from "@lanyard/core";
import { type Answer, allowsWord, decide, type Lookup, watchedRegions } from "@lanyard/core/policy";
import {
  ClusterRequests,
  formatSelector,
  formatSource,
  formatTagKey,
  formatTagValue,
  formatWord,
  hasExpired,
  readClusterTags,
  readPrincipalTags,
  type Source,
  type Status,
  selects,
  type TagValue,
} from "@lanyard/core/requests";
import type { Site } from "@lanyard/engine/cluster/site";
import { knownClusters } from "@lanyard/engine/state/fleet";
import { locateMembers, type Member } from "./locate.ts";
import { type Retagging, retag, withChanges } from "./retag.ts";

/** The shortest target that can mean no other cluster. */
export function targetFor({ pass: { runtime }, cluster }: Site, { account }: Principal): string {
  const regions = watchedRegions(runtime.config, cluster.account, runtime.region);
  return formatSelector({
    account: account === cluster.account ? undefined : cluster.account,
    region: regions.length > 1 ? cluster.region : undefined,
    name: cluster.name,
  });
}

/** Rules on a principal as if the tags were these. */
export async function answersFor(
  site: Site,
  subject: string,
  lookup: Lookup,
  clusterTags = site.cluster.tags,
): Promise<Answer[]> {
  const { pass, settings, cluster, record } = site;
  const { config } = pass.runtime;
  const asks = new ClusterRequests(pass.runtime, { ...cluster, tags: clusterTags }, config.grants, record.nodes);
  return decide({ config, settings, asks, subject, lookup, now: pass.now, ...(await pass.stored(subject)) }).answers;
}

export const wordsOf = (asks: TagValue | undefined): Word[] => (asks && "words" in asks ? asks.words : []);

/** Whether an answer or a status is about one of these words. */
export const isAmong = (words: Word[], { kind, word }: { kind: string; word: string }): boolean =>
  words.some((one) => one.kind === kind && formatWord(one) === word);

/**
 * Where requests for a reference are written: on the principal, if it can be read and tagged, or else on the cluster.
 * Identity Center's roles cannot be tagged, so one of them stands for its permission set.
 */
export function addressOf(typed: PrincipalRef, members: Member[]): { ref: PrincipalRef; principal?: Principal } {
  const named = typed.type === "role" || typed.type === "user" ? members[0]?.[1] : undefined;
  if (typeof named !== "object") return { ref: typed };
  const name = permissionSetOf(named);
  return name ? { ref: { type: "sso", account: typed.account, name } } : { ref: typed, principal: named };
}

const isTimed = (key: string) => /^lanyard\/\w+\.until-[\w-]+\//.test(key);

/** The first tag that can take the words: one that is not there, or that ends when they do and has room. */
function placeFor(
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
  retagged: Retagging[];
  /** Those who now ask, and the tags by which they do. */
  subjects: string[];
  sources: Source[];
  /** Other requests that give as much for longer, so that the access will not end when this one does. */
  outlasting: Pick<Status, "principal" | "kind" | "word" | "source" | "until">[];
}

const outlasts = ({ grant }: Answer, words: Word[], until = Infinity) =>
  grant && (grant.until ?? Infinity) > until && words.some((word) => allowsWord(grant.word, word));

export async function grant(site: Site, typed: PrincipalRef, words: Word[], until?: number): Promise<Granted> {
  const members = await locateMembers(site.pass.runtime, typed, site.cluster.account);
  const { ref, principal } = addressOf(typed, members);
  if (!principal && words.some(({ kind }) => kind !== "access"))
    throw new UserError("pod, irsa and node need a role that can be tagged.");

  const before = principal?.tags ?? site.cluster.tags;
  const existing = principal ? readPrincipalTags(before) : readClusterTags(before).grants;
  const changes: Retagging["tags"] = {};
  // A resource holds only 50 tags, so this command clears up after itself.
  for (const { key, asks } of existing)
    if (isTimed(key) && "words" in asks && hasExpired(asks, site.pass.now)) changes[key] = undefined;
  const keys = [...new Set(words.map(({ kind }) => kind))].map((kind) => {
    const keyWith = (label: string) =>
      principal
        ? formatTagKey(kind, targetFor(site, principal), label)
        : formatTagKey("grant", formatPrincipalRef(ref), label);
    const [key, value] = placeFor(
      existing,
      keyWith,
      words.filter((word) => word.kind === kind),
      until,
    );
    changes[key] = value;
    return key;
  });

  const after = withChanges(before, changes);
  const outlasting: Granted["outlasting"] = [];
  for (const [subject, lookup] of members) {
    const answers = await (principal
      ? answersFor(site, subject, { ...principal, tags: after })
      : answersFor(site, subject, lookup, after));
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
  const sources = keys.map((key): Source => (principal ? { type: "tag", key } : { type: "cluster-tag", key }));
  const retagged = await retag(site, principal, changes);
  return { retagged, subjects: members.map(([subject]) => subject), sources, outlasting };
}

/** Whether a principal's tag reaches this cluster, and no other that is known or could be made. */
export async function isOnlyFor(site: Site, principal: Principal, key: string): Promise<boolean> {
  const target = readPrincipalTags(principal.tags).find((tag) => tag.key === key)?.target;
  if (!target?.name || !selects(target, principal.account, site.cluster)) return false;
  return (await knownClusters(site.pass.runtime)).every(
    (other) => other.arn === site.cluster.arn || !selects(target, principal.account, other),
  );
}
