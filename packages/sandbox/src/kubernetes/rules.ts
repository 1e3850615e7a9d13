/** RBAC's rules, and the aggregation of ClusterRoles. */

import type { KubeObject } from "./objects.ts";

export interface Rule {
  verbs: string[];
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  nonResourceURLs?: string[];
}

/** As in a SubjectAccessReview. */
export interface Attributes {
  verb: string;
  group?: string;
  resource?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  /** In place of a resource. */
  path?: string;
}

export const rulesOf = (role: KubeObject | undefined): Rule[] => (role?.rules as Rule[] | undefined) ?? [];

const has = (list: string[] | undefined, ...values: string[]) =>
  list?.some((one) => one === "*" || values.includes(one)) ?? false;

export function ruleAllows(rule: Rule, { verb, group = "", resource = "", subresource, name, path }: Attributes) {
  if (!has(rule.verbs, verb)) return false;
  if (path)
    return (rule.nonResourceURLs ?? []).some((url) =>
      url.endsWith("*") ? path.startsWith(url.replace(/\*+$/, "")) : url === path,
    );
  const spellings = subresource ? [`${resource}/${subresource}`, `*/${subresource}`] : [resource];
  return (
    has(rule.apiGroups, group) &&
    has(rule.resources, ...spellings) &&
    (!rule.resourceNames?.length || (name !== undefined && rule.resourceNames.includes(name)))
  );
}

/** Each single thing that a rule allows. A `*` stays one, so that only a `*` covers it. */
export function rightsIn({ verbs, apiGroups = [], resources = [], resourceNames, nonResourceURLs = [] }: Rule) {
  const names = resourceNames?.length ? resourceNames : [undefined];
  const targets = apiGroups.flatMap((group) =>
    resources.flatMap((spelling) => {
      const [resource, subresource] = spelling.split("/");
      return names.map((name) => ({ group, resource, subresource, name }));
    }),
  );
  return [...targets, ...nonResourceURLs.map((path) => ({ path }))].flatMap((target) =>
    verbs.map((verb): Attributes => ({ verb, ...target })),
  );
}

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

const selects = ({ matchLabels = {}, matchExpressions = [] }: Selector, labels: Record<string, string> = {}) =>
  Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
  matchExpressions.every(({ key, operator, values }) => {
    const isMet = Object.hasOwn(labels, key) && (!values?.length || values.includes(labels[key] ?? ""));
    return isMet === (operator === "In" || operator === "Exists");
  });

/** The rules that the aggregation controller settles on for a role. */
export function aggregatedRules(role: KubeObject, clusterRoles: KubeObject[]): Rule[] {
  const reached = new Set([role]);
  for (const { aggregationRule } of reached) {
    const { clusterRoleSelectors = [] } = (aggregationRule ?? {}) as { clusterRoleSelectors?: Selector[] };
    for (const other of clusterRoles)
      if (clusterRoleSelectors.some((selector) => selects(selector, other.metadata.labels))) reached.add(other);
  }
  return [...reached].flatMap((one) => (one.aggregationRule ? [] : rulesOf(one)));
}
