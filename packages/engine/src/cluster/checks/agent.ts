import type { Reason } from "@lanyard/core";
import { claimsOfKind, isLive } from "@lanyard/core/plan";
import { listFargateProfiles, mayHaveNodes } from "../../aws/nodes.ts";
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

/** Auto Mode has the agent built in, but only on its own nodes. */
export const needsAgent = async ({ cluster, api }: KindContext): Promise<boolean> =>
  !cluster.autoMode || mayHaveNodes(await api.nodes(), "linux", "hybrid");

/** Built in, as the add-on, or from its Helm chart. */
export async function hasAgent(context: ClusterContext): Promise<boolean> {
  const { cluster, api, kinds } = context;
  if (!(await needsAgent(context))) return true;
  const addon = await kinds.addon.read(AGENT, {});
  if (addon.state === "present" && !NOT_INSTALLED.includes(addon.spec.status ?? "")) return true;
  const labelSelector = `app.kubernetes.io/name=${AGENT}`;
  return cluster.hasKubernetes && (await runningPods(api.kube, "kube-system", { labelSelector })).length > 0;
}

export async function isFargateOnly({ pass, cluster, api }: KindContext): Promise<boolean> {
  // A region without Fargate refuses the call.
  if (cluster.autoMode || (await listFargateProfiles(pass.aws, cluster).catch(() => [])).length === 0) return false;
  return !mayHaveNodes(await api.nodes(), "linux", "windows", "hybrid", "auto");
}
