import { type BindingSpec, bindingComparison } from "@lanyard/core/plan";
import { inParallel } from "../../async.ts";
import { type KubernetesClient, type KubernetesObject, keyOfObject } from "../../kubernetes/client.ts";
import type { ClusterKind, KindContext } from "./kind.ts";
import { objectKind } from "./objects.ts";

/** The kind of the bindings that rows share, and the job that prunes them. */
export const BINDINGS = "binding";

const RBAC = "rbac.authorization.k8s.io";

type Reference = { apiGroup?: string; kind: string; name: string };
export interface Binding extends KubernetesObject {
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
export async function boundUsers(kube: KubernetesClient): Promise<Map<string, string>> {
  const mayList = await kube.may({ verb: "list", group: RBAC, resource: "clusterrolebindings" });
  if (!mayList) return new Map();
  const bindings = (await inParallel(BINDING_LISTS, (path) => kube.list<Binding>(path))).flat();
  return new Map(
    bindings.flatMap((binding) =>
      (binding.subjects ?? []).flatMap(({ kind, name }) => (kind === "User" ? [[name, keyOfObject(binding)]] : [])),
    ),
  );
}

export const BINDING_SHAPE = {
  path: (namespace?: string, name = "") =>
    `/apis/${RBAC}/v1/${namespace ? `namespaces/${namespace}/rolebindings` : "clusterrolebindings"}${name && `/${name}`}`,
  collections: BINDING_LISTS,
  specOf: ({ metadata: { namespace, name }, roleRef, subjects = [] }: Binding): BindingSpec => ({
    namespace,
    name,
    role: formatReference(roleRef),
    subjects: subjects.map(formatReference).sort(),
  }),
  bodyOf: ({ namespace, role, subjects }: BindingSpec) => ({
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
    roleRef: parseReference(role),
    subjects: subjects.map(parseReference),
  }),
  mustRemake: (before: BindingSpec, after: BindingSpec) => before.role !== after.role,
};

export const bindingKind = (context: KindContext): ClusterKind<BindingSpec> => ({
  ...bindingComparison,
  name: BINDINGS,
  noun: "binding",
  needs: "cluster-admin",
  originOf: () => ({ job: BINDINGS }),
  shared: true,
  contested: true,
  // One that was released, or that outlived its claim, still does the job.
  usable: (observed, desired) => !bindingComparison.exceeds?.(desired, observed),
  ...objectKind<BindingSpec, Binding>(context, BINDING_SHAPE),
});

/** Those for the groups that entries get for custom resources. The job that prunes the others keeps these too. */
export const resourceBindingKind = (context: KindContext): ClusterKind<BindingSpec> => ({
  ...bindingKind(context),
  ...{ name: "resource-binding", shared: false, contested: false, clusterWide: true },
});
