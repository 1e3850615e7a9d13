/** Kubernetes objects that are wholly Lanyard's: bindings, the OIDC ConfigMap and delivered secrets. */

import { MARK_KEY, parseMark, shortName } from "@lanyard/core/plan";
import { markTag } from "../../aws/iam.ts";
import { ABSENT, eachStep, type Kind } from "../../converge/kind.ts";
import {
  type ConfigMap,
  corePath,
  type KubernetesObject,
  keyOfObject,
  splitObjectKey,
} from "../../kubernetes/client.ts";
import { CLUSTER } from "../../state/jobs.ts";
import type { ClusterKind, KindContext } from "./kind.ts";

const LABEL = "lanyard/deployment";

interface Shape<Spec, T extends KubernetesObject> {
  /** Of one object, or with no name of a collection. */
  path(namespace?: string, name?: string): string;
  /** Where to list them all. */
  collections: string[];
  specOf(object: T, desired?: Spec): Spec | Promise<Spec>;
  bodyOf(spec: Spec): Omit<T, "metadata"> | Promise<Omit<T, "metadata">>;
  labelsOf?(spec: Spec): Record<string, string>;
  /** Kubernetes refuses to make this change in place. */
  mustRemake?(before: Spec, after: Spec): boolean;
}

export const without = (entries: Record<string, string> = {}, ...keys: string[]): Record<string, string> =>
  Object.fromEntries(Object.entries(entries).filter(([key]) => !keys.includes(key)));

/** Keys are `<namespace>/<name>`, or the name alone. */
export function objectKind<Spec, T extends KubernetesObject>(
  { pass, api }: KindContext,
  shape: Shape<Spec, T>,
): Pick<Kind<Spec>, "read" | "write" | "unmark" | "keys"> {
  const owner = shortName(pass.runtime.deployment);
  const pathOf = (key: string) => shape.path(splitObjectKey(key).namespace, splitObjectKey(key).name);
  const seen = new Map<string, T | undefined>();
  return {
    async keys() {
      const lists = shape.collections.map((path) => api.kube.list(path, { labelSelector: `${LABEL}=${owner}` }));
      return (await Promise.all(lists)).flat().map(keyOfObject);
    },

    async read(key, { desired }) {
      const object = await api.kube.get<T>(pathOf(key));
      seen.set(key, object);
      if (!object) return ABSENT;
      const mark = parseMark(object.metadata.annotations?.[MARK_KEY]);
      return { state: "present", spec: await shape.specOf(object, desired), mark };
    },

    write: eachStep(async (step) => {
      const { key } = step;
      const current = seen.get(key);
      const remake = step.action === "update" && shape.mustRemake?.(step.observed.spec, step.desired.spec);
      if (current && (remake || step.action === "delete")) await api.kube.delete(pathOf(key), current);
      if (step.action === "delete") return;
      const before = remake ? undefined : current?.metadata;
      const metadata = {
        ...(before ?? splitObjectKey(key)),
        labels: {
          ...before?.labels,
          ...shape.labelsOf?.(step.desired.spec),
          "app.kubernetes.io/managed-by": "lanyard",
          [LABEL]: owner,
        },
        annotations: { ...before?.annotations, ...markTag(step.mark) },
      };
      await api.kube.save(pathOf(key), { ...(await shape.bodyOf(step.desired.spec)), metadata });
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
      await api.kube.save(pathOf(key), { ...object, metadata });
    },
  };
}

export const configMapKind = (context: KindContext): ClusterKind<Record<string, string>> => ({
  name: "configmap",
  noun: "ConfigMap",
  needs: "edit:kube-public",
  clusterWide: true,
  originOf: () => ({ job: CLUSTER }),
  usable: (observed, desired) => Object.entries(desired).every(([key, value]) => observed[key] === value),
  ...objectKind<Record<string, string>, ConfigMap>(context, {
    path: (namespace, name) => corePath("configmaps", namespace, name),
    collections: [corePath("configmaps", "kube-public")],
    specOf: ({ data = {} }) => data,
    bodyOf: (data) => ({ apiVersion: "v1", kind: "ConfigMap", data }),
  }),
});
