import { formatOrigin, originOf } from "../config/origin.ts";
import type { AllowRule, Config } from "../config/types.ts";
import { type Cluster, LEVELS, type Principal, type PrincipalRef, type Word } from "../model.ts";
import { matchesPattern } from "../pattern.ts";
import { formatPrincipalRef, permissionSetOf } from "../principals.ts";
import { formatWord } from "../requests/words.ts";
import { allowRulesOn } from "./on-cluster.ts";

export function matchesPrincipal(pattern: PrincipalRef, principal: Principal, clusterAccount: string): boolean {
  const { type, account = clusterAccount, path = "/", name } = pattern;
  if (account !== principal.account) return false;
  if (type === "group") return principal.groups.some((group) => matchesPattern(name, group));
  if (type !== "sso") return type === principal.type && matchesPattern(path + name, principal.path + principal.name);
  const permissionSet = permissionSetOf(principal);
  return permissionSet !== undefined && matchesPattern(name, permissionSet);
}

/** A level allows the lower ones, and the whole cluster allows any namespace. */
export function allowsWord(allowed: Word, asked: Word): boolean {
  if (allowed.kind !== asked.kind) return false;
  if ("level" in allowed && "level" in asked) {
    const inScope = !allowed.namespace || (asked.namespace && matchesPattern(allowed.namespace, asked.namespace));
    return Boolean(inScope) && LEVELS.indexOf(asked.level) <= LEVELS.indexOf(allowed.level);
  }
  if ("group" in allowed && "group" in asked) return matchesPattern(allowed.group, asked.group);
  if ("serviceAccount" in allowed && "serviceAccount" in asked) {
    return (
      matchesPattern(allowed.namespace, asked.namespace) && matchesPattern(allowed.serviceAccount, asked.serviceAccount)
    );
  }
  return allowed.kind === "node" && asked.kind === "node" && allowed.type === asked.type;
}

/** The rules that name this principal on this cluster, with their placeholders filled in. */
export function rulesFor(config: Config, principal: Principal, cluster: Cluster): AllowRule[] {
  const names = ({ principals }: AllowRule) =>
    principals.some((pattern) => matchesPrincipal(pattern, principal, cluster.account));
  // Filling copies a rule, so those that plainly name someone else are passed over first.
  const allow = config.allow.filter(
    (rule) => names(rule) || (rule.hasPlaceholders && rule.principals.some(holdsPlaceholder)),
  );
  return allowRulesOn({ allow }, cluster).filter(names);
}

const holdsPlaceholder = (pattern: PrincipalRef) => formatPrincipalRef(pattern).includes("{");

export const rulesAllowing = (config: Config, principal: Principal, cluster: Cluster, word: Word): AllowRule[] =>
  rulesFor(config, principal, cluster).filter((rule) => rule.words.some((allowed) => allowsWord(allowed, word)));

/** Kubernetes' and EKS's own groups, those that Lanyard binds to levels, and templates that could expand to one. */
export const forbiddenGroup = (group: string): boolean => /^(system|eks|aws|amazon|iam|lanyard):|\{\{/i.test(group);

/** The narrowest rule that allows this word, as one line of YAML. */
export function suggestRule(principal: Principal, cluster: Cluster, word: Word): string {
  const account = principal.account === cluster.account ? undefined : principal.account;
  const permissionSet = permissionSetOf(principal);
  const who = formatPrincipalRef({ ...principal, ...(permissionSet && { type: "sso", name: permissionSet }), account });
  const [principals, name, words] = [[who], cluster.name, [formatWord(word)]].map((text) => JSON.stringify(text));
  return `{ principals: ${principals}, clusters: { name: ${name} }, ${word.kind}: ${words} }`;
}

/** A rule that `each` made is nowhere in the file as such, so a denial spells out the one that comes closest. */
function describeNearest(config: Config, principal: Principal, cluster: Cluster, word: Word): string | undefined {
  const copies = config.allow.filter((rule) => originOf(rule)?.values);
  const own = rulesFor({ ...config, allow: copies }, principal, cluster);
  const mine = own.find(({ words }) => words.some(({ kind }) => kind === word.kind)) ?? own[0];
  if (mine) return `${formatOrigin(mine)}, allows ${mine.words.map(formatWord).join(", ")}`;
  const theirs = allowRulesOn({ allow: copies }, cluster).find(({ words }) =>
    words.some((one) => allowsWord(one, word)),
  );
  return theirs && `${formatOrigin(theirs)}, allows it to ${theirs.principals.map(formatPrincipalRef).join(", ")}`;
}

export function explainDenial(config: Config, principal: Principal, cluster: Cluster, word: Word): string {
  const nearest = describeNearest(config, principal, cluster, word);
  return [
    `No allow rule permits ${formatWord(word)} here.`,
    ...(nearest ? [`The nearest, at ${nearest}.`] : []),
    `This one would: ${suggestRule(principal, cluster, word)}`,
  ].join(" ");
}
