/** The types of resource that a cluster serves: the built-in ones, and those of its definitions. */

import type { KubeObject } from "./objects.ts";
import type { Schema } from "./schema.ts";

export const RBAC = "rbac.authorization.k8s.io";
export const DEFINITIONS = "customresourcedefinitions";

export interface ResourceType {
  /** Its name in the store and in calls: the plural, or `<plural>.<group>` for a custom resource. */
  resource: string;
  plural: string;
  group: string;
  version: string;
  kind: string;
  namespaced: boolean;
  shortNames?: string[];
  categories?: string[];
  /** Only custom resources have one. */
  schema?: Schema;
  hasStatusSubresource?: boolean;
}

export interface DefinitionSpec {
  group: string;
  scope: string;
  names: { plural: string; kind: string; shortNames?: string[]; categories?: string[] };
  versions: {
    name: string;
    served: boolean;
    storage: boolean;
    schema?: { openAPIV3Schema?: Schema };
    subresources?: { status?: object };
  }[];
}

function builtIn(kind: string, group: string, scope: "Namespaced" | "Cluster", ...shortNames: string[]): ResourceType {
  const plural = `${kind.toLowerCase()}s`;
  return { resource: plural, plural, group, version: "v1", kind, namespaced: scope === "Namespaced", shortNames };
}

export const BUILT_IN_TYPES = [
  builtIn("Namespace", "", "Cluster", "ns"),
  builtIn("ConfigMap", "", "Namespaced", "cm"),
  builtIn("Secret", "", "Namespaced"),
  builtIn("ServiceAccount", "", "Namespaced", "sa"),
  builtIn("Pod", "", "Namespaced", "po"),
  builtIn("Node", "", "Cluster", "no"),
  builtIn("Event", "", "Namespaced", "ev"),
  builtIn("Role", RBAC, "Namespaced"),
  builtIn("RoleBinding", RBAC, "Namespaced"),
  builtIn("ClusterRole", RBAC, "Cluster"),
  builtIn("ClusterRoleBinding", RBAC, "Cluster"),
  builtIn("CustomResourceDefinition", "apiextensions.k8s.io", "Cluster", "crd", "crds"),
  builtIn("SubjectAccessReview", "authorization.k8s.io", "Cluster"),
  builtIn("SelfSubjectAccessReview", "authorization.k8s.io", "Cluster"),
  builtIn("SelfSubjectReview", "authentication.k8s.io", "Cluster"),
];

export const isBuiltInGroup = (group = ""): boolean => BUILT_IN_TYPES.some((type) => type.group === group);

export function typesDefinedBy(definition: KubeObject): ResourceType[] {
  const { group, scope, names, versions } = definition.spec as DefinitionSpec;
  return versions
    .filter(({ served }) => served)
    .map(({ name: version, schema, subresources }) => ({
      ...names,
      resource: definition.metadata.name,
      group,
      version,
      namespaced: scope === "Namespaced",
      schema: schema?.openAPIV3Schema,
      hasStatusSubresource: Boolean(subresources?.status),
    }));
}

export const apiVersionOf = ({ group, version }: ResourceType): string => (group ? `${group}/${version}` : version);
