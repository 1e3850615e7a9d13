/** What the API server fills in before it stores a built-in object. */

import type { EksCluster } from "../eks/cluster.ts";
import type { Reference } from "./authorize.ts";
import type { KubeObject } from "./objects.ts";
import { DEFINITIONS, type DefinitionSpec, RBAC } from "./resources.ts";

/** What EKS's webhook does, once, when a pod is created. */
function admitPod({ associations, objects }: EksCluster, pod: KubeObject): KubeObject {
  const {
    serviceAccountName = "default",
    containers = [],
    ...spec
  } = pod.spec as { serviceAccountName?: string; containers?: object[] };
  const { namespace } = pod.metadata;
  const role = objects.get("serviceaccounts", namespace, serviceAccountName)?.metadata.annotations?.[
    "eks.amazonaws.com/role-arn"
  ];
  const byAgent = associations.has(`${namespace}/${serviceAccountName}`) && [
    { name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", value: "agent" },
  ];
  const env = byAgent || (role ? [{ name: "AWS_ROLE_ARN", value: role }] : []);
  return {
    ...pod,
    spec: { ...spec, serviceAccountName, containers: containers.map((one) => ({ ...one, env })) },
    status: { phase: "Running" },
  };
}

function admitBinding({ subjects, ...binding }: KubeObject): KubeObject {
  const withGroup = (one: Reference) => (one.kind === "ServiceAccount" ? one : { apiGroup: RBAC, ...one });
  const filled = ((subjects ?? []) as Reference[]).map(withGroup);
  return {
    ...binding,
    roleRef: { apiGroup: RBAC, ...(binding.roleRef as object) },
    ...(filled.length > 0 && { subjects: filled }),
  };
}

/** It is established at once. A real server takes a moment. */
function admitDefinition(definition: KubeObject): KubeObject {
  const spec = definition.spec as DefinitionSpec;
  const names = { singular: spec.names.kind.toLowerCase(), listKind: `${spec.names.kind}List`, ...spec.names };
  return {
    ...definition,
    spec: { conversion: { strategy: "None" }, ...spec, names },
    status: {
      acceptedNames: names,
      conditions: ["NamesAccepted", "Established"].map((type) => ({ type, status: "True" })),
      storedVersions: spec.versions.flatMap(({ name, storage }) => (storage ? name : [])),
    },
  };
}

export function admit(cluster: EksCluster, resource: string, object: KubeObject, before?: KubeObject): KubeObject {
  if (resource === "pods" && !before) return admitPod(cluster, object);
  if (resource === DEFINITIONS) return admitDefinition(object);
  return resource.endsWith("rolebindings") ? admitBinding(object) : object;
}
