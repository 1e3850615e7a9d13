import type { AllowRule, Config } from "../config/types.ts";
import { type Cluster, LEVELS, type Principal, type PrincipalRef, type Word } from "../model.ts";
import { matchesPattern } from "../pattern.ts";
import { formatPrincipalRef, permissionSetOf } from "../principals.ts";
import { formatWord } from "../requests/words.ts";
import { matchesCluster } from "./clusters.ts";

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

export function rulesAllowing(config: Config, principal: Principal, cluster: Cluster, word: Word): AllowRule[] {
  return config.allow.filter(
    (rule) =>
      rule.words.some((allowed) => allowsWord(allowed, word)) &&
      rule.principals.some((pattern) => matchesPrincipal(pattern, principal, cluster.account)) &&
      matchesCluster(rule.clusters, cluster),
  );
}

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
