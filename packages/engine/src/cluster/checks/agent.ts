import type { Reason } from "@lanyard/core";
import { claimsOfKind, isLive } from "@lanyard/core/plan";
import { listFargateProfiles } from "../../aws/nodes.ts";
import { runningPods } from "../../kubernetes/pods.ts";
import type { ClusterCheck, ClusterContext } from "../context.ts";
import { AGENT } from "../kinds/addon.ts";
import type { KindContext } from "../kinds/kind.ts";

const NOT_INSTALLED = ["CREATING", "CREATE_FAILED", "DELETING", "DELETE_FAILED"];

export const podIdentityAgent: ClusterCheck = {
  name: "agent",
  reasons: ["FargateOnly", "NoPodIdentityAgent"],
  async *run(context) {
    const { cluster, claims, kinds } = context;
    if (!claimsOfKind(claims, kinds.association.name).some(isLive)) return;
    const lacks = (reason: Reason, what: string) => ({
      resource: cluster.arn,
      reason,
      message: `The cluster has associations, and no ${what}.`,
    });
    if (await isFargateOnly(context)) yield lacks("FargateOnly", "EC2 nodes");
    else if (!cluster.settings?.podIdentityAgent && !(await hasAgent(context)))
      yield lacks("NoPodIdentityAgent", AGENT);
  },
};

/** As the add-on, or from its Helm chart. */
export async function hasAgent({ cluster, api, kinds }: ClusterContext): Promise<boolean> {
  if (cluster.autoMode) return true;
  const addon = await kinds.addon.read(AGENT, {});
  if (addon.state === "present" && !NOT_INSTALLED.includes(addon.spec.status ?? "")) return true;
  const labelSelector = `app.kubernetes.io/name=${AGENT}`;
  return cluster.hasKubernetes && (await runningPods(api.kube, "kube-system", { labelSelector })).length > 0;
}

export async function isFargateOnly({ pass, cluster, api }: KindContext): Promise<boolean> {
  if (cluster.autoMode || (await listFargateProfiles(pass.aws, cluster)).length === 0) return false;
  return (await api.nodes()).every(({ type }) => type === "fargate");
}
