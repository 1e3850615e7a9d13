/** What a cluster needs before teams can write custom resources: the definitions, and ClusterRoles for them. */

import { digest } from "@lanyard/core";
import { CUSTOM_KINDS, type CustomKind, customResourceDefinition } from "@lanyard/deployment";
import type { KubernetesObject } from "../../kubernetes/client.ts";
import { DEFINITIONS, definitionName } from "../../kubernetes/custom-resources.ts";
import { RESOURCES } from "../../state/resources.ts";
import type { ClusterKind, KindContext } from "./kind.ts";
import { objectKind } from "./objects.ts";

type Definition = KubernetesObject & Pick<ReturnType<typeof customResourceDefinition>, "spec">;

/** The schema is too long for a claim, a plan or an event, so its digest stands for it. */
export interface DefinitionSpec {
  kind: string;
  schema: string;
}

const specOf = ({ spec: { names, versions } }: Definition): DefinitionSpec => ({
  kind: names.kind,
  schema: digest(names, versions),
});

export const definitionSpecOf = (custom: CustomKind): DefinitionSpec => specOf(customResourceDefinition(custom));

/** Whoever installed one first keeps it, be that GitOps or aws-iam-operator. */
const shared = { needs: "cluster-admin", originOf: () => ({ job: RESOURCES }), usable: () => true } as const;

/** It is only ever released: to delete it would delete every team's resources. */
export function definitionKind(context: KindContext): ClusterKind<DefinitionSpec> {
  const objects = objectKind<DefinitionSpec, Definition>(context, {
    path: (_namespace, name) => `${DEFINITIONS}/${name}`,
    collections: [],
    specOf,
    bodyOf({ kind }) {
      const custom = CUSTOM_KINDS.find((one) => one.kind === kind);
      if (!custom) throw new Error(`${kind} has no definition`);
      return customResourceDefinition(custom);
    },
  });
  return {
    ...{ ...objects, ...shared, name: "definition", noun: "custom resource definition" },
    keys: async () => (context.cluster.settings?.customResources ? CUSTOM_KINDS.map(definitionName) : []),
  };
}

export interface ClusterRoleSpec {
  /** Those by which it aggregates into a built-in role. */
  labels: Record<string, string>;
  rules: object[];
}

const CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

export const clusterRoleKind = (context: KindContext): ClusterKind<ClusterRoleSpec> => ({
  ...{ ...shared, name: "cluster-role", noun: "ClusterRole", clusterWide: true },
  ...objectKind<ClusterRoleSpec, KubernetesObject & { rules?: object[] }>(context, {
    path: (_namespace, name) => `${CLUSTER_ROLES}/${name}`,
    collections: context.cluster.settings?.customResources ? [CLUSTER_ROLES] : [],
    specOf: ({ metadata: { labels = {} }, rules = [] }) => ({
      labels: Object.fromEntries(Object.entries(labels).filter(([key]) => /\/aggregate-to-(view|edit)$/.test(key))),
      rules,
    }),
    bodyOf: ({ rules }) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", rules }),
    labelsOf: ({ labels }) => labels,
  }),
});
