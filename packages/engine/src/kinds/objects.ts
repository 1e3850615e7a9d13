/** Kubernetes objects that are wholly Lanyard's: bindings, the OIDC ConfigMap and delivered secrets. */

import { type BindingSpec, bindingComparison, MARK_KEY, parseMark, shortName } from "@lanyard/core/plan";
import { inParallel } from "../async.ts";
import { markTag } from "../aws/iam.ts";
import type { Site } from "../cluster/site.ts";
import { type ConfigMap, corePath, type Kube, type KubeObject } from "../kubernetes/client.ts";
import { ABSENT, eachStep, type Kind } from "../pass/kind.ts";

const LABEL = "lanyard/deployment";

interface Shape<Spec, T extends KubeObject> {
  /** Of one object, or with no name of a collection. */
  path(namespace?: string, name?: string): string;
  /** Where to list them all. */
  collections: string[];
  specOf(object: T, desired?: Spec): Spec | Promise<Spec>;
  bodyOf(spec: Spec): Omit<T, "metadata"> | Promise<Omit<T, "metadata">>;
  /** Kubernetes refuses to make this change in place. */
  mustRemake?(before: Spec, after: Spec): boolean;
}

export const keyOfObject = ({ metadata: { namespace, name } }: KubeObject): string =>
  namespace ? `${namespace}/${name}` : name;

export function splitObjectKey(key: string): { namespace?: string; name: string } {
  const [name = "", namespace] = key.split("/").reverse();
  return { namespace, name };
}

export const without = (entries: Record<string, string> = {}, ...keys: string[]): Record<string, string> =>
  Object.fromEntries(Object.entries(entries).filter(([key]) => !keys.includes(key)));

/** Keys are `<namespace>/<name>`, or the name alone. */
export function objectKind<Spec, T extends KubeObject>(
  site: Site,
  shape: Shape<Spec, T>,
): Pick<Kind<Spec>, "read" | "write" | "unmark" | "keys"> {
  const owner = shortName(site.pass.runtime.deployment);
  const pathOf = (key: string) => shape.path(splitObjectKey(key).namespace, splitObjectKey(key).name);
  const seen = new Map<string, T | undefined>();
  return {
    async keys() {
      const lists = shape.collections.map((path) => site.kube.list(path, { labelSelector: `${LABEL}=${owner}` }));
      return (await Promise.all(lists)).flat().map(keyOfObject);
    },

    async read(key, { desired }) {
      const object = await site.kube.get<T>(pathOf(key));
      seen.set(key, object);
      if (!object) return ABSENT;
      const mark = parseMark(object.metadata.annotations?.[MARK_KEY]);
      return { state: "present", spec: await shape.specOf(object, desired), mark };
    },

    write: eachStep(async (step) => {
      const { key } = step;
      const current = seen.get(key);
      const remake = step.action === "update" && shape.mustRemake?.(step.observed.spec, step.desired.spec);
      if (current && (remake || step.action === "delete")) await site.kube.delete(pathOf(key), current);
      if (step.action === "delete") return;
      const before = remake ? undefined : current?.metadata;
      const metadata = {
        ...(before ?? splitObjectKey(key)),
        labels: { ...before?.labels, "app.kubernetes.io/managed-by": "lanyard", [LABEL]: owner },
        annotations: { ...before?.annotations, ...markTag(step.mark) },
      };
      await site.kube.save(pathOf(key), { ...(await shape.bodyOf(step.desired.spec)), metadata });
    }),

    async unmark(key) {
      const object = seen.get(key);
      if (!object) return;
      const { labels, annotations } = object.metadata;
      const metadata = {
        ...object.metadata,
        labels: without(labels, LABEL, "app.kubernetes.io/managed-by"),
        annotations: without(annotations, MARK_KEY),
      };
      await site.kube.save(pathOf(key), { ...object, metadata });
    },
  };
}

const RBAC = "rbac.authorization.k8s.io";

type Reference = { apiGroup?: string; kind: string; name: string };
interface Binding extends KubeObject {
  roleRef: Reference;
  subjects?: Reference[];
}

const formatReference = ({ kind, name }: Reference) => `${kind}/${name}`;

function parseReference(text: string): Reference {
  const [kind = "", ...name] = text.split("/");
  return { apiGroup: RBAC, kind, name: name.join("/") };
}

const BINDING_LISTS = ["rolebindings", "clusterrolebindings"].map((resource) => `/apis/${RBAC}/v1/${resource}`);

/**
 * Each username that a binding names, with the key of one that does. The least entry that Lanyard gives itself cannot
 * list bindings, and this is not worth a wider one: there are then none to tell of.
 */
export async function boundUsers(kube: Kube): Promise<Map<string, string>> {
  const mayList = await kube.may({ verb: "list", group: RBAC, resource: "clusterrolebindings" });
  if (!mayList) return new Map();
  const bindings = (await inParallel(BINDING_LISTS, (path) => kube.list<Binding>(path))).flat();
  return new Map(
    bindings.flatMap((binding) =>
      (binding.subjects ?? []).flatMap(({ kind, name }) => (kind === "User" ? [[name, keyOfObject(binding)]] : [])),
    ),
  );
}

export const bindingKind = (site: Site): Kind<BindingSpec> => ({
  ...bindingComparison,
  name: "binding",
  noun: "binding",
  shared: true,
  contested: true,
  // One that was released, or that outlived its claim, still does the job.
  usable: (observed, desired) => !bindingComparison.exceeds?.(desired, observed),
  ...objectKind<BindingSpec, Binding>(site, {
    path: (namespace, name) =>
      `/apis/${RBAC}/v1/${namespace ? `namespaces/${namespace}/rolebindings` : "clusterrolebindings"}/${name}`,
    collections: BINDING_LISTS,
    specOf: ({ metadata: { namespace, name }, roleRef, subjects = [] }) => ({
      namespace,
      name,
      role: formatReference(roleRef),
      subjects: subjects.map(formatReference).sort(),
    }),
    bodyOf: ({ namespace, role, subjects }) => ({
      apiVersion: `${RBAC}/v1`,
      kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
      roleRef: parseReference(role),
      subjects: subjects.map(parseReference),
    }),
    mustRemake: (before, after) => before.role !== after.role,
  }),
});

export const configMapKind = (site: Site): Kind<Record<string, string>> => ({
  name: "configmap",
  noun: "ConfigMap",
  usable: (observed, desired) => Object.entries(desired).every(([key, value]) => observed[key] === value),
  ...objectKind<Record<string, string>, ConfigMap>(site, {
    path: (namespace, name) => corePath("configmaps", namespace, name),
    collections: [corePath("configmaps", "kube-public")],
    specOf: ({ data = {} }) => data,
    bodyOf: (data) => ({ apiVersion: "v1", kind: "ConfigMap", data }),
  }),
});
