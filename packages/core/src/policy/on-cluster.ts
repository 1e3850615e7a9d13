/** The file's allow rules and standing grants as they are on one cluster, with its placeholders filled in. */

import type { ElevationRule } from "../config/elevation.ts";
import { fillRule, formatOrigin } from "../config/origin.ts";
import type { AllowRule, Config, StandingGrant } from "../config/types.ts";
import type { Cluster } from "../model.ts";
import { placeholdersOf } from "../placeholders.ts";
import { formatWord, parseWords, type Wildcards } from "../requests/words.ts";
import { orProblem } from "../typed.ts";
import { matchesCluster } from "./clusters.ts";

type Worded = AllowRule | StandingGrant;
type Filled<T> = { rules: T[]; problems: string[] };

/** A cluster's name may be no name for a namespace, say. Such a word is left out, and the others stand. */
function fill<T extends Worded | ElevationRule>(rule: T, cluster: Cluster, wildcards: Wildcards): Filled<T> {
  if (!rule.hasPlaceholders) return { rules: [rule], problems: [] };
  const describe = (problem: string) =>
    `On ${cluster.name}, ${formatOrigin(rule)} of lanyard.yaml is not valid: ${problem}`;
  const filled = orProblem(() => fillRule(rule, placeholdersOf(cluster)));
  if ("problem" in filled) return { rules: [], problems: [describe(filled.problem)] };
  const read = filled.words.map((word) => orProblem(() => parseWords(word.kind, formatWord(word), wildcards)));
  const words = read.flatMap((one) => ("problem" in one ? [] : one));
  return {
    rules: words.length > 0 ? [{ ...filled, words }] : [],
    problems: read.flatMap((one) => ("problem" in one ? describe(one.problem) : [])),
  };
}

const fillAll = <T extends Worded | ElevationRule>(rules: T[], cluster: Cluster, wildcards: Wildcards) =>
  rules.filter(({ clusters }) => matchesCluster(clusters, cluster)).map((rule) => fill(rule, cluster, wildcards));

export const allowRulesOn = ({ allow }: Pick<Config, "allow">, cluster: Cluster): AllowRule[] =>
  fillAll(allow, cluster, "all").flatMap(({ rules }) => rules);

export const elevationRulesOn = ({ elevation = [] }: Config, cluster: Cluster): ElevationRule[] =>
  fillAll(elevation, cluster, "all").flatMap(({ rules }) => rules);

export const standingGrantsOn = ({ grants }: Config, cluster: Cluster): StandingGrant[] =>
  fillAll(grants, cluster, "namespaces").flatMap(({ rules }) => rules);

/** Why something that the file says is left out on this cluster. */
export const placeholderProblemsOn = ({ allow, grants }: Config, cluster: Cluster): string[] =>
  [...fillAll(allow, cluster, "all"), ...fillAll(grants, cluster, "namespaces")].flatMap(({ problems }) => problems);

/** With `*` for the cluster and region: for writing IAM permissions ahead of time, and never for deciding. */
export function widenToAccount<T extends Worded>(rule: T, partition: string, account: string): T {
  const principals = "principal" in rule ? [rule.principal] : rule.principals;
  // `{account}` is the cluster's, and a principal that is named with its own account may serve a cluster in any.
  const crossesAccounts = principals.some((principal) => /^\d+$/.test(principal.account ?? ""));
  return fillRule(rule, { partition, account: crossesAccounts ? "*" : account, region: "*", cluster: "*" });
}
