/** What a user may do: by RBAC, and beside it by EKS's access policies. */

import type { EksCluster } from "../eks/cluster.ts";
import { like } from "../iam/policy.ts";
import { refuse } from "../service.ts";
import type { KubeUser } from "./authenticate.ts";
import { ACCESS_POLICIES } from "./default-roles.ts";
import type { KubeObject } from "./objects.ts";
import { type Attributes, type Rule, ruleAllows, rulesOf } from "./rules.ts";

export interface Reference {
  apiGroup?: string;
  kind: string;
  name: string;
  namespace?: string;
}

export const RANKS = ["view", "edit", "admin", "cluster-admin"];

const isMaster = (user: KubeUser) => user.groups.includes("system:masters");

function isBound(user: KubeUser, { subjects, metadata }: KubeObject): boolean {
  return ((subjects ?? []) as Reference[]).some(({ kind, name, namespace }) =>
    kind === "Group"
      ? user.groups.includes(name)
      : user.username === (kind === "User" ? name : `system:serviceaccount:${namespace || metadata.namespace}:${name}`),
  );
}

function rolesBoundTo({ objects }: EksCluster, user: KubeUser, namespace?: string): Reference[] {
  return [...objects.list("clusterrolebindings"), ...(namespace ? objects.list("rolebindings", namespace) : [])]
    .filter((binding) => isBound(user, binding))
    .map(({ roleRef }) => roleRef as Reference);
}

function policiesOf(user: KubeUser, namespace?: string) {
  return [...user.policies]
    .filter(
      ([, { type, namespaces = [] }]) =>
        type === "cluster" || (namespace && namespaces.some((pattern) => like(pattern, namespace))),
    )
    .flatMap(([arn]) => ACCESS_POLICIES[arn.split("/").at(-1) ?? ""] ?? []);
}

export const roleAt = ({ objects }: EksCluster, { kind, name }: Reference, namespace?: string) =>
  kind === "Role" ? objects.get("roles", namespace, name) : objects.get("clusterroles", undefined, name);

export const rbacRulesOf = (cluster: EksCluster, user: KubeUser, namespace?: string): Rule[] =>
  rolesBoundTo(cluster, user, namespace).flatMap((reference) => rulesOf(roleAt(cluster, reference, namespace)));

export function mayDo(cluster: EksCluster, user: KubeUser, attributes: Attributes): boolean {
  const allows = (rule: Rule) => ruleAllows(rule, attributes);
  return (
    isMaster(user) ||
    policiesOf(user, attributes.namespace).some(({ rules }) => rules.some(allows)) ||
    rbacRulesOf(cluster, user, attributes.namespace).some(allows)
  );
}

export function authorize(cluster: EksCluster, user: KubeUser, attributes: Attributes): void {
  if (mayDo(cluster, user, attributes)) return;
  const { verb, resource, subresource } = attributes;
  const target = subresource ? `${resource}/${subresource}` : resource;
  refuse("Forbidden", `${resource} is forbidden: User "${user.username}" cannot ${verb} resource "${target}"`, 403);
}

/** Who a user becomes with `kubectl --as`. Access policies do not come along. */
export function impersonate(cluster: EksCluster, user: KubeUser, username: string, groups: string[] = []): KubeUser {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(username) ?? [];
  const targets = [
    name ? { resource: "serviceaccounts", namespace, name } : { resource: "users", name: username },
    ...groups.map((group) => ({ resource: "groups", name: group })),
  ];
  for (const target of targets) authorize(cluster, user, { verb: "impersonate", ...target });
  const implied = name && groups.length === 0 ? ["system:serviceaccounts", `system:serviceaccounts:${namespace}`] : [];
  return { username, groups: [...groups, ...implied, "system:authenticated"], policies: new Map() };
}

/** The index in `RANKS` of the highest built-in role that a user has in a namespace, or everywhere; -1 for none. */
export function rankOf(cluster: EksCluster, user: KubeUser, namespace?: string): number {
  if (isMaster(user)) return RANKS.length - 1;
  const roles = [
    ...policiesOf(user, namespace).map(({ likeRole = "" }) => likeRole),
    ...rolesBoundTo(cluster, user, namespace).flatMap(({ kind, name }) => (kind === "Role" ? [] : name)),
  ];
  return Math.max(-1, ...roles.map((role) => RANKS.indexOf(role)));
}
