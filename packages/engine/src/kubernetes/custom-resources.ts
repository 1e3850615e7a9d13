import { digest } from "@lanyard/core";
import { apiVersionOf, type ResourceKind, type ResourceRef, type ResourceStatus } from "@lanyard/core/namespaces";
import { CUSTOM_KINDS, type CustomKind } from "@lanyard/deployment";
import type { KubernetesObject } from "./client.ts";

export interface CustomObject extends KubernetesObject {
  status?: ResourceStatus;
}

export const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

export function customKindOf(kind: ResourceKind): CustomKind {
  const found = CUSTOM_KINDS.find((one) => one.kind === kind);
  if (!found) throw new Error(`${kind} has no definition`);
  return found;
}

export const definitionName = ({ plural, group }: CustomKind): string => `${plural}.${group}`;

/** In every namespace. */
export const collectionPath = (kind: ResourceKind): string =>
  `/apis/${apiVersionOf(kind)}/${customKindOf(kind).plural}`;

export const resourcePath = ({ kind, namespace, name }: ResourceRef): string =>
  `/apis/${apiVersionOf(kind)}/namespaces/${namespace}/${customKindOf(kind).plural}/${name}`;

/**
 * Of one list for each kind, where a kind that is not served has none. A list's own resourceVersion moves when nothing
 * in it does, and an item's moves with its status.
 */
export const digestOfLists = (lists: (KubernetesObject[] | undefined)[]): string =>
  digest(
    lists.map((items) =>
      items
        ?.map(({ metadata: { uid, generation, deletionTimestamp } }) => [uid, generation, deletionTimestamp].join())
        .sort(),
    ),
  );
