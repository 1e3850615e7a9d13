/** Kubernetes' user-facing roles and EKS's access policies, cut down to what is served and the common workloads. */

import type { KubeObject } from "./objects.ts";
import { RBAC } from "./resources.ts";
import type { Rule } from "./rules.ts";

const READ = ["get", "list", "watch"];
const WRITE = ["create", "delete", "deletecollection", "patch", "update"];
const WORKLOADS = ["daemonsets", "deployments", "replicasets", "statefulsets"];
const EDITABLE = ["configmaps", "events", "pods", "serviceaccounts", "services"];

const VIEW: Rule[] = [
  { verbs: READ, apiGroups: [""], resources: [...EDITABLE, "namespaces", "pods/log"] },
  { verbs: READ, apiGroups: ["apps"], resources: WORKLOADS },
];
const EDIT: Rule[] = [
  { verbs: [...READ, ...WRITE], apiGroups: [""], resources: ["secrets", "pods/exec"] },
  { verbs: WRITE, apiGroups: [""], resources: EDITABLE },
  { verbs: WRITE, apiGroups: ["apps"], resources: WORKLOADS },
  { verbs: ["impersonate"], apiGroups: [""], resources: ["serviceaccounts"] },
];
const ADMIN: Rule[] = [{ verbs: [...READ, ...WRITE], apiGroups: [RBAC], resources: ["roles", "rolebindings"] }];
export const EVERYTHING: Rule[] = [
  { verbs: ["*"], apiGroups: ["*"], resources: ["*"] },
  { verbs: ["*"], nonResourceURLs: ["*"] },
];

const aggregateTo = (role: string) => ({ [`${RBAC}/aggregate-to-${role}`]: "true" });

const aggregated = (name: string, rules: Rule[], partOf?: string): KubeObject[] => [
  { metadata: { name: `system:aggregate-to-${name}`, labels: aggregateTo(name) }, rules },
  {
    metadata: { name, labels: partOf ? aggregateTo(partOf) : {} },
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: aggregateTo(name) }] },
  },
];

export const DEFAULT_CLUSTER_ROLES: KubeObject[] = [
  ...aggregated("view", VIEW, "edit"),
  ...aggregated("edit", EDIT, "admin"),
  ...aggregated("admin", ADMIN),
  { metadata: { name: "cluster-admin" }, rules: EVERYTHING },
];

/** Fixed lists: no ClusterRole aggregates into them, so only their wildcards reach a custom resource. */
export const ACCESS_POLICIES: Record<string, { rules: Rule[]; likeRole?: string } | undefined> = {
  AmazonEKSViewPolicy: { likeRole: "view", rules: VIEW },
  AmazonEKSEditPolicy: { likeRole: "edit", rules: [...VIEW, ...EDIT] },
  AmazonEKSAdminPolicy: { likeRole: "admin", rules: [...VIEW, ...EDIT, ...ADMIN] },
  AmazonEKSClusterAdminPolicy: { likeRole: "cluster-admin", rules: EVERYTHING },
  AmazonEKSAdminViewPolicy: { rules: [{ verbs: READ, apiGroups: ["*"], resources: ["*"] }] },
};
