import type { Word } from "../model.ts";
import { matchesPattern } from "../pattern.ts";
import { forbiddenGroup } from "../policy/allow.ts";
import { formatPrincipalRef } from "../principals.ts";
import { formatWord } from "../requests/words.ts";
import { findOverlaps, type PatternsOf } from "./each/overlaps.ts";
import { aboutNamespaceRule, patternsOfNamespaceRule } from "./namespace-warnings.ts";
import { originOf, type Rule } from "./origin.ts";
import type { AllowRule, Config, StandingGrant } from "./types.ts";

type Warning = [path: PropertyKey[], message: string];

/** The copies of one entry often earn the same warning, which is then given once. */
function aboutEach<T extends Rule>(section: string, rules: T[], about: (rule: T) => string[]): Warning[] {
  const warnings = rules.flatMap((rule) => {
    const origin = originOf(rule);
    return about(rule).map((message): Warning => [origin ? [section, origin.entry] : ["iam"], message]);
  });
  return [...new Map(warnings.map((warning) => [warning.join(), warning])).values()];
}

const aboutOverlaps = <T extends Rule>(section: string, rules: T[], patternsOf: PatternsOf<T>): Warning[] =>
  findOverlaps(rules, patternsOf).map(([entry, message]) => [[section, entry], message]);

const patternsIn = (rule: AllowRule | StandingGrant) => ({
  principal: "principals" in rule ? rule.principals.map(formatPrincipalRef) : [],
  cluster: rule.clusters.name ? [rule.clusters.name] : [],
  "cluster tag": Object.entries(rule.clusters.tags ?? {}).map(([key, value]) => `${key}=${value}`),
  namespace: rule.words.flatMap((word) => ("level" in word && word.namespace) || []),
  group: rule.words.flatMap((word) => ("group" in word ? word.group : [])),
  "service account": rule.words.flatMap((word) => ("serviceAccount" in word ? formatWord(word) : [])),
});

function surpriseIn(word: Word): string | undefined {
  if ("group" in word) {
    if (forbiddenGroup(word.group)) return "is a reserved group, which no tag can be given.";
    return word.group.startsWith("*") ? "allows any group, and so whatever any group is bound to." : undefined;
  }
  if (word.kind === "node") return undefined;
  const reachesSystem = matchesPattern(word.namespace ?? "*", "kube-system");
  if ("level" in word) {
    const hidden = word.level !== "view" && (word.level !== "cluster-admin" || word.namespace);
    return hidden && reachesSystem ? "reaches kube-system, where it amounts to cluster-admin." : undefined;
  }
  return word.namespace === "*" ? "lends the role to pods in every namespace." : undefined;
}

function aboutRule({ principals, words, clusters }: AllowRule): string[] {
  const everyone = principals.filter(({ path, name }) => /^\*+$/.test(name) && (!path || path === "/**/"));
  return [
    ...everyone.map((ref) => `${formatPrincipalRef(ref)} is open to whoever can create or tag such a principal.`),
    ...aboutWords({ words }),
    ...(clusters.tags && !clusters.name && words.some((word) => "level" in word && word.level === "cluster-admin")
      ? ["Whoever can tag a cluster that lacks these tags can bring it under this rule."]
      : []),
  ];
}

const aboutWords = ({ words }: { words: Word[] }): string[] =>
  words.flatMap((word) => (surpriseIn(word) ? `${formatWord(word)} ${surpriseIn(word)}` : []));

function aboutGrant({ principal, options }: StandingGrant): string[] {
  if (!options.sessionPolicy && !options.disableSessionTags) return [];
  return [
    `Without session tags, the trust of ${formatPrincipalRef(principal)} can name the cluster but no service account.`,
  ];
}

/** Where the file gives more, or less, than it seems to. */
export function warningsFor({ clusters, allow, grants, namespaces = [], elevation = [], iam }: Config): Warning[] {
  const warnings = [
    ...aboutEach("allow", allow, aboutRule),
    ...aboutEach("elevation", elevation, aboutWords),
    ...aboutOverlaps("allow", allow, patternsIn),
    ...aboutOverlaps("grants", grants, patternsIn),
    ...aboutEach("namespaces", namespaces, aboutNamespaceRule),
    ...aboutOverlaps("namespaces", namespaces, patternsOfNamespaceRule),
  ];
  if (namespaces.length > 0 && !clusters.some(({ customResources }) => customResources)) {
    warnings.push([["namespaces"], "No entry under `clusters` sets customResources, so nothing will be read."]);
  }
  const catchAll = clusters.findIndex(({ match }) => match.name === "*" && Object.keys(match).length === 1);
  if (catchAll >= 0 && catchAll < clusters.length - 1) {
    warnings.push([["clusters", catchAll + 1], "It is never reached: the entry before it matches every cluster."]);
  }
  if (clusters.length === 0 && allow.length + grants.length > 0) {
    warnings.push([[], "No cluster is matched under `clusters`, so nothing will be granted."]);
  }
  warnings.push(...aboutEach("grants", grants, aboutGrant));
  if (iam?.mode === "enforce" && !iam.boundary) {
    warnings.push([["iam"], "Without a boundary, whoever can change this file can make an administrator."]);
  }
  return warnings;
}
