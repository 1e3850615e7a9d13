import type { CustomKind } from "./definition.ts";

const RBAC = "rbac.authorization.k8s.io";
const READ = ["get", "list", "watch"];
const VERBS = { view: READ, edit: [...READ, "create", "update", "patch", "delete", "deletecollection"] };

export const customResourceRoleName = (level: keyof typeof VERBS): string => `lanyard:custom-resources:${level}`;

/**
 * Aggregates into the built-in role of that level, and through it into those above. EKS's access policies take in no
 * ClusterRole, so it is also whole enough to be bound alone. It names no subresource, so nobody writes status by it.
 */
export function customResourceRole(level: keyof typeof VERBS, kinds: CustomKind[]) {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: "ClusterRole",
    metadata: { name: customResourceRoleName(level), labels: { [`${RBAC}/aggregate-to-${level}`]: "true" } },
    rules: [...new Set(kinds.map(({ group }) => group))].map((group) => ({
      apiGroups: [group],
      resources: kinds.filter((kind) => kind.group === group).map(({ plural }) => plural),
      verbs: VERBS[level],
    })),
  };
}
