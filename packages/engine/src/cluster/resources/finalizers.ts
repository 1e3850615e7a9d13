/** With aws-iam-operator stopped, its finalizers would keep a resource, and its namespace, from being deleted. */

import { formatResource, isOperatorIam, namespaceRulesOn, RESOURCE_KINDS } from "@lanyard/core/namespaces";
import { inParallel } from "../../async.ts";
import { applyChange } from "../../converge/apply.ts";
import { type CustomObject, collectionPath, resourcePath } from "../../kubernetes/custom-resources.ts";
import { RESOURCES } from "../../state/resources.ts";
import type { KindContext } from "../kinds/kind.ts";

/** A Group's has `aws-` twice. */
const isOperators = (finalizer: string) =>
  /^(role|policy|policyattachment|user|group)\.(aws-)?aws-iam\.redradrat\.xyz$/.test(finalizer);

type Finalized = CustomObject & { metadata: { finalizers?: string[] } };

/** In the namespaces whose rules adopt anything: all of those, or the ones named. Gives what came of each resource. */
export async function liftFinalizers({ pass, cluster, api }: KindContext, namespaces: string[]) {
  const isChosen = (namespace: string) =>
    (namespaces.length === 0 || namespaces.includes(namespace)) &&
    namespaceRulesOn(pass.runtime.config, cluster, namespace).some(({ adopts }) => adopts.length > 0);
  const lists = await inParallel(RESOURCE_KINDS.filter(isOperatorIam), async (kind) =>
    ((await api.kube.listIfServed<Finalized>(collectionPath(kind))) ?? []).flatMap(({ metadata }) => {
      const { namespace = "", name, finalizers } = metadata;
      return finalizers?.some(isOperators) && isChosen(namespace) ? { kind, namespace, name } : [];
    }),
  );
  return inParallel(lists.flat(), async (resource) => {
    const [key, path] = [formatResource(resource), resourcePath(resource)];
    const change = { action: "delete", kind: "finalizer", key, drift: false } as const;
    const failure = await applyChange(pass, { job: RESOURCES, change, enforced: true }, async () => {
      const object = await api.kube.get<Finalized>(path);
      if (!object) return;
      const finalizers = object.metadata.finalizers?.filter((one) => !isOperators(one));
      await api.kube.save(path, { ...object, metadata: { ...object.metadata, finalizers } });
    });
    const why = typeof failure === "object" ? failure.message : failure && "It changed meanwhile. Run this again.";
    return { kind: change.kind, key, why };
  });
}
