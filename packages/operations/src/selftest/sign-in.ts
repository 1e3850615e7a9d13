/** Signing in to the cluster as a throwaway role, as kubectl would. */

import { pending } from "@lanyard/core";
import { Blocked, type ClusterContext, clusterToken, KubernetesClient, verdictOf } from "@lanyard/engine";
import type { TestRole } from "./roles.ts";

export function tokenFor({ pass: { runtime }, cluster }: ClusterContext, role: TestRole): Promise<string> {
  return clusterToken(runtime.aws.sts(runtime.account, cluster.region, role.arn), cluster, runtime.now());
}

/** Whether a token's bearer may list pods in a namespace, or with none everywhere. `undefined`: it cannot sign in. */
export async function mayListPods({ cluster }: ClusterContext, token: string, namespace?: string) {
  const kube = new KubernetesClient({
    cluster,
    token: async () => token,
    refused: (_status, message) => Promise.reject(new Blocked(pending("KubernetesRefused", message))),
  });
  const attempt = { verb: "list", group: "", resource: "pods", namespace };
  return kube.may(attempt).catch((error) => {
    if (verdictOf(error).reason !== "KubernetesRefused") throw error;
    return undefined;
  });
}
