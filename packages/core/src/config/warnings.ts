import type { Word } from "../model.ts";
import { matchesPattern } from "../pattern.ts";
import { forbiddenGroup } from "../policy/allow.ts";
import { formatPrincipalRef } from "../principals.ts";
import { formatWord } from "../requests/words.ts";
import type { AllowRule, Config } from "./types.ts";

type Warning = [path: PropertyKey[], message: string];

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
    ...words.flatMap((word) => (surpriseIn(word) ? `${formatWord(word)} ${surpriseIn(word)}` : [])),
    ...(clusters.tags && !clusters.name && words.some((word) => "level" in word && word.level === "cluster-admin")
      ? ["Whoever can tag a cluster that lacks these tags can bring it under this rule."]
      : []),
  ];
}

/** Where the file gives more, or less, than it seems to. */
export function warningsFor({ clusters, allow, grants, iam }: Config): Warning[] {
  const warnings = allow.flatMap((rule, index) => aboutRule(rule).map((text): Warning => [["allow", index], text]));
  const catchAll = clusters.findIndex(({ match }) => match.name === "*" && Object.keys(match).length === 1);
  if (catchAll >= 0 && catchAll < clusters.length - 1) {
    warnings.push([["clusters", catchAll + 1], "It is never reached: the entry before it matches every cluster."]);
  }
  if (clusters.length === 0 && allow.length + grants.length > 0) {
    warnings.push([[], "No cluster is matched under `clusters`, so nothing will be granted."]);
  }
  for (const [index, { principal, options }] of grants.entries()) {
    if (options.sessionPolicy || options.disableSessionTags) {
      const message = `Without session tags, the trust of ${formatPrincipalRef(principal)} can name the cluster but no service account.`;
      warnings.push([principal.declared ? ["iam"] : ["grants", index], message]);
    }
  }
  if (iam?.mode === "enforce" && !iam.boundary) {
    warnings.push([["iam"], "Without a boundary, whoever can change this file can make an administrator."]);
  }
  return warnings;
}
