import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../clock.ts";
import { DEFAULT_CLUSTER_ROLES } from "./default-roles.ts";
import type { KubeObject } from "./objects.ts";
import { Pages } from "./pages.ts";
import { apiVersionOf, BUILT_IN_TYPES, DEFINITIONS, type ResourceType, typesDefinedBy } from "./resources.ts";
import { aggregatedRules } from "./rules.ts";

export interface Change {
  type: "ADDED" | "MODIFIED" | "DELETED";
  resource: string;
  object: KubeObject;
}

const keyOf = (namespace: string | undefined, name: string) => `${namespace ?? ""}/${name}`;

/** One cluster's objects. It checks nothing: that is the API's part. */
export class ObjectStore {
  readonly pages: Pages;
  readonly watchers = new Set<(change: Change) => void>();
  readonly #byResource = new Map<string, Map<string, KubeObject>>();
  readonly #clock: Clock;
  #version = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.pages = new Pages(clock);
    for (const name of ["default", "kube-system", "kube-public"]) this.put("namespaces", { metadata: { name } });
    for (const role of DEFAULT_CLUSTER_ROLES) this.#write("clusterroles", role);
    this.#aggregateRoles();
  }

  get resourceVersion(): string {
    return String(this.#version);
  }

  timestamp(): string {
    return new Date(this.#clock.now()).toISOString().replace(/\.\d+/, "");
  }

  types(): ResourceType[] {
    return [...BUILT_IN_TYPES, ...this.list(DEFINITIONS).flatMap(typesDefinedBy)];
  }

  get(resource: string, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.#byResource.get(resource)?.get(keyOf(namespace, name));
  }

  list(resource: string, namespace?: string): KubeObject[] {
    const all = [...(this.#byResource.get(resource)?.values() ?? [])];
    return namespace ? all.filter(({ metadata }) => metadata.namespace === namespace) : all;
  }

  /** What goes when a namespace or a definition does. */
  contentsOf(resource: string, name: string): [resource: string, object: KubeObject][] {
    if (resource === DEFINITIONS) return this.list(name).map((object) => [name, object]);
    if (resource !== "namespaces") return [];
    return [...this.#byResource.keys()].flatMap((inner) =>
      this.list(inner, name).map((object): [string, KubeObject] => [inner, object]),
    );
  }

  put(resource: string, object: KubeObject): KubeObject {
    const stored = this.#write(resource, resource === "namespaces" ? withPhase(object) : object);
    if (resource === "clusterroles") this.#aggregateRoles();
    return stored;
  }

  /** At once, whatever finalizers it and its contents have. */
  delete(resource: string, namespace: string | undefined, name: string): void {
    const object = this.get(resource, namespace, name);
    for (const [inner, { metadata }] of this.contentsOf(resource, name))
      this.delete(inner, metadata.namespace, metadata.name);
    if (!object) return;
    this.#byResource.get(resource)?.delete(keyOf(namespace, name));
    this.#version++;
    for (const watcher of this.watchers) watcher({ type: "DELETED", resource, object });
    if (resource === "clusterroles") this.#aggregateRoles();
  }

  #write(resource: string, object: KubeObject): KubeObject {
    const { namespace, name } = object.metadata;
    const before = this.get(resource, namespace, name);
    const { uid = randomUUID(), creationTimestamp = this.timestamp() } = before?.metadata ?? {};
    const metadata = { ...object.metadata, uid, creationTimestamp, resourceVersion: String(++this.#version) };
    const type = this.types().find((one) => one.resource === resource);
    const stored = { ...object, ...(type && { apiVersion: apiVersionOf(type), kind: type.kind }), metadata };
    const objects = this.#byResource.get(resource) ?? new Map();
    this.#byResource.set(resource, objects.set(keyOf(namespace, name), stored));
    for (const watcher of this.watchers) watcher({ type: before ? "MODIFIED" : "ADDED", resource, object: stored });
    return stored;
  }

  #aggregateRoles(): void {
    const roles = this.list("clusterroles");
    for (const role of roles.filter(({ aggregationRule }) => aggregationRule)) {
      const rules = aggregatedRules(role, roles);
      if (!isDeepStrictEqual(rules, role.rules)) this.#write("clusterroles", { ...role, rules });
    }
  }
}

const withPhase = (namespace: KubeObject): KubeObject => ({
  ...namespace,
  status: { phase: namespace.metadata.deletionTimestamp ? "Terminating" : "Active" },
});
