import { corePath, type KubernetesClient, type KubernetesObject, splitObjectKey } from "./client.ts";

const MAX_NAMES = 10;

interface Container {
  env?: { name: string; value?: string }[];
}

export interface Pod extends KubernetesObject {
  spec: {
    containers: Container[];
    initContainers?: Container[];
    os?: { name: string };
    nodeSelector?: Record<string, string>;
    volumes?: { projected?: { sources?: { serviceAccountToken?: { audience?: string } }[] } }[];
  };
  status?: { phase?: string };
}

export async function runningPods(
  kube: KubernetesClient,
  namespace: string | undefined,
  selectors: Record<string, string>,
) {
  const pods = await kube.list<Pod>(corePath("pods", namespace), selectors);
  return pods.filter(({ status }) => status?.phase !== "Succeeded" && status?.phase !== "Failed");
}

/** Those of the service account `<namespace>/<name>`. */
export function podsRunningAs(kube: KubernetesClient, key: string): Promise<Pod[]> {
  const { namespace, name } = splitObjectKey(key);
  return runningPods(kube, namespace, { fieldSelector: `spec.serviceAccountName=${name}` });
}

export const podNames = (pods: Pod[]): string =>
  [
    ...pods.slice(0, MAX_NAMES).map(({ metadata }) => metadata.name),
    ...(pods.length > MAX_NAMES ? [`and ${pods.length - MAX_NAMES} more`] : []),
  ].join(", ");

/** EKS injects credentials only when a pod is created, so its variables show what it really has. */
export function credentialsOf({ spec }: Pod): { podIdentity: boolean; irsaRoles: (string | undefined)[] } {
  const env = [...spec.containers, ...(spec.initContainers ?? [])].flatMap((container) => container.env ?? []);
  return {
    podIdentity: env.some(({ name }) => name === "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    irsaRoles: env.filter(({ name }) => name === "AWS_ROLE_ARN").map(({ value }) => value),
  };
}
