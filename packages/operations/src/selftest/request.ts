/** What the throwaway roles are called and ask for: the least that some `allow` rule already permits. */

import { type GroupWord, type LevelWord, MINUTE, type PrincipalRef, type Word } from "@lanyard/core";
import type { AllowRule } from "@lanyard/core/config";
import { allowRulesOn, allowsWord } from "@lanyard/core/policy";
import type { ClusterContext } from "@lanyard/engine";

/** In the name of everything that a selftest makes, and the key of the tag that marks its roles. */
export const SELFTEST = "lanyard-selftest";

/** A role's access ends by itself after this, even if nobody cleans up. */
export const LONGEST_LIFETIME = 30 * MINUTE;

const LONGEST_ROLE_NAME = 64;

export interface Request {
  rule: AllowRule;
  path: string;
  /** Each role's name has a letter of its own in place of the `*`. */
  namePattern: string;
  word: LevelWord | GroupWord;
  lifetime: number;
}

export const namespaceOf = ({ word }: Request): string | undefined => ("level" in word ? word.namespace : undefined);

/** Only under a wildcard: a name that the rule spells out is someone's, even while no such role exists. */
function placeUnder({ type, path = "/", name }: PrincipalRef, runId: string) {
  if (type !== "role" || !name.includes("*") || /^\/aws-(reserved|service-role)\//.test(path)) return [];
  const [before, ...after] = name.split("*");
  const namePattern = `${before}${SELFTEST}-${runId}-*${after.join("")}`;
  return namePattern.length > LONGEST_ROLE_NAME ? [] : [{ path: path.replace(/\*+/g, SELFTEST), namePattern }];
}

/** What is within an allowed word, the least first. `namespaces` are those that exist, where one must. */
function wordsWithin(allowed: Word, namespaces: string[] | undefined): Request["word"][] {
  if (allowed.kind !== "access") return [];
  if ("group" in allowed) return [{ kind: "access", group: allowed.group.replace(/\*+/g, SELFTEST) }];
  const invented = (allowed.namespace ?? "*").replace(/\*+/g, SELFTEST).slice(0, 63);
  return (namespaces ?? [invented])
    .map((namespace): LevelWord => ({ kind: "access", level: "view", namespace }))
    .filter((word) => allowsWord(allowed, word));
}

/** An invented namespace or group gives nothing. A real group may be bound to anything, so it comes last. */
function reachOf({ word }: Request): number {
  if ("group" in word) return word.group.includes(SELFTEST) ? 1 : 4;
  return word.namespace?.includes(SELFTEST) ? 0 : word.namespace === "kube-public" ? 2 : 3;
}

export function chooseRequest({ pass, cluster }: ClusterContext, runId: string, namespaces?: string[]) {
  const { config, account } = pass.runtime;
  const requests = allowRulesOn(config, cluster).flatMap((rule) => {
    // A tenth short of the limit, since this machine's clock may be ahead of AWS's.
    const lifetime = Math.min(LONGEST_LIFETIME, 0.9 * (rule.maxDuration ?? Infinity));
    const words = rule.words.flatMap((allowed) => wordsWithin(allowed, namespaces));
    return rule.principals
      .filter((pattern) => (pattern.account ?? cluster.account) === account)
      .flatMap((pattern) => placeUnder(pattern, runId))
      .flatMap((place) => words.map((word): Request => ({ rule, ...place, word, lifetime })));
  });
  return requests.sort((a, b) => reachOf(a) - reachOf(b) || b.lifetime - a.lifetime)[0];
}

/** A rule that lets a selftest run and gives nothing else, as one line of YAML. */
export function ruleToAdd({ pass, cluster }: ClusterContext): string {
  const { account } = pass.runtime;
  const principal = `${account === cluster.account ? "" : `${account}:`}role/${SELFTEST}/*`;
  const namespace = cluster.backend === "entries" ? SELFTEST : "kube-public";
  return `- { principals: ["${principal}"], clusters: { name: "${cluster.name}" }, access: ["view:${namespace}"], maxDuration: 1h }`;
}
