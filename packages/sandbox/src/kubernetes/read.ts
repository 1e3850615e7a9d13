/** Lists and watches. */

import { PassThrough } from "node:stream";
import { isMapping, type KubeObject } from "./objects.ts";
import type { ApiRequest } from "./request.ts";
import { apiVersionOf, type ResourceType } from "./resources.ts";
import { pruneAndDefault } from "./schema.ts";
import type { Change, ObjectStore } from "./store.ts";

/** A custom resource is read through today's schema, whatever it was stored under. */
export const asServed = (type: ResourceType, object: KubeObject): KubeObject =>
  type.schema
    ? (pruneAndDefault(type.schema, { ...object, apiVersion: apiVersionOf(type), kind: type.kind }) as KubeObject)
    : object;

/** Terms are `key=value`, `key!=value`, `key` and `!key`. */
function matches(selector: string | null, valueAt: (key: string) => unknown): boolean {
  return (selector?.split(",").filter(Boolean) ?? []).every((term) => {
    const [key = "", value] = term.replace(/^!/, "").split(/[!=]?=/);
    const isMet = value === undefined ? valueAt(key) !== undefined : (valueAt(key) ?? "") === value;
    return isMet !== term.includes("!");
  });
}

export function isSelected(object: KubeObject, { namespace, query }: ApiRequest): boolean {
  const fieldAt = (path: string) =>
    path.split(".").reduce<unknown>((value, key) => (isMapping(value) ? value[key] : undefined), object);
  return (
    (!namespace || object.metadata.namespace === namespace) &&
    matches(query.get("labelSelector"), (key) => object.metadata.labels?.[key]) &&
    matches(query.get("fieldSelector"), fieldAt)
  );
}

const etcdKeyOf = ({ metadata }: KubeObject) => `${metadata.namespace}/${metadata.name}`;

export function list(objects: ObjectStore, type: ResourceType, request: ApiRequest): object {
  const { metadata, items } = objects.pages.pageOf(request.query, () => ({
    resourceVersion: objects.resourceVersion,
    items: objects
      .list(type.resource)
      .filter((object) => isSelected(object, request))
      .sort((a, b) => (etcdKeyOf(a) < etcdKeyOf(b) ? -1 : 1)),
  }));
  const served = items.map((item) => asServed(type, item));
  return { apiVersion: apiVersionOf(type), kind: `${type.kind}List`, metadata, items: served };
}

/** Enough for `kubectl wait`. It starts with what is newer than `resourceVersion`, and replays no deletion. */
export function watch(objects: ObjectStore, type: ResourceType, request: ApiRequest): PassThrough {
  const stream = new PassThrough();
  const send = ({ resource, object, ...change }: Change) => {
    if (resource === type.resource && isSelected(object, request))
      stream.write(`${JSON.stringify({ ...change, object: asServed(type, object) })}\n`);
  };
  const since = Number(request.query.get("resourceVersion"));
  for (const object of objects.list(type.resource))
    if (Number(object.metadata.resourceVersion) > since)
      send({ type: since ? "MODIFIED" : "ADDED", resource: type.resource, object });
  objects.watchers.add(send);
  return stream.on("close", () => objects.watchers.delete(send));
}
