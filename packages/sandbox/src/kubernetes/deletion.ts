/** Finalizers, and what the controllers of namespaces and definitions do. Owner references are not followed. */

import type { KubeObject } from "./objects.ts";
import { DEFINITIONS } from "./resources.ts";
import type { ObjectStore } from "./store.ts";

/** An object that is being deleted goes once nothing holds it, which may free its namespace or definition. */
export function finishDeleting(objects: ObjectStore, resource: string, namespace: string | undefined, name: string) {
  const { deletionTimestamp, finalizers = [] } = objects.get(resource, namespace, name)?.metadata ?? {};
  if (!deletionTimestamp || finalizers.length > 0 || objects.contentsOf(resource, name).length > 0) return;
  objects.delete(resource, namespace, name);
  if (namespace) finishDeleting(objects, "namespaces", undefined, namespace);
  finishDeleting(objects, DEFINITIONS, undefined, resource);
}

/** Gives the object back if finalizers keep it, its own or those of its contents. */
export function startDeleting(objects: ObjectStore, resource: string, object: KubeObject): KubeObject | undefined {
  const { namespace, name, generation, deletionTimestamp } = object.metadata;
  if (deletionTimestamp) return object;
  for (const [inner, content] of objects.contentsOf(resource, name)) startDeleting(objects, inner, content);
  const marks = { deletionTimestamp: objects.timestamp(), ...(generation && { generation: generation + 1 }) };
  objects.put(resource, { ...object, metadata: { ...object.metadata, ...marks } });
  finishDeleting(objects, resource, namespace, name);
  return objects.get(resource, namespace, name);
}
