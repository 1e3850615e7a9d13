/** Findings about what stands between a granted workload and a pod that works. They never change a request's state. */

import { MINUTE, type Reason } from "@lanyard/core";
import { listFargateProfiles } from "../aws/nodes.ts";
import { AGENT } from "../kinds/addon.ts";
import { splitObjectKey } from "../kinds/objects.ts";
import { ROLE_ANNOTATION } from "../kinds/service-account.ts";
import { corePath, type KubeObject } from "../kubernetes/client.ts";
import type { Pass } from "../pass/pass.ts";
import type { Site } from "./site.ts";
import type { Use } from "./workloads.ts";

/** The subject of findings about the Pod Identity agent. */
export const AGENT_CHECK = "agent";

/** How long a new association may take to reach the webhook that gives pods their credentials. */
const PROPAGATION = MINUTE;
const MAX_NAMES = 10;
const NOT_INSTALLED = ["CREATING", "CREATE_FAILED", "DELETING", "DELETE_FAILED"];

interface Container {
  env?: { name: string; value?: string }[];
}

export interface Pod extends KubeObject {
  spec: {
    containers: Container[];
    initContainers?: Container[];
    os?: { name: string };
    nodeSelector?: Record<string, string>;
    volumes?: { projected?: { sources?: { serviceAccountToken?: { audience?: string } }[] } }[];
  };
  status?: { phase?: string };
}

const isRunning = ({ status }: Pod) => status?.phase !== "Succeeded" && status?.phase !== "Failed";

export async function livePods({ kube }: Site, key: string): Promise<Pod[]> {
  const { namespace, name } = splitObjectKey(key);
  const pods = await kube.list<Pod>(corePath("pods", namespace), { fieldSelector: `spec.serviceAccountName=${name}` });
  return pods.filter(isRunning);
}

export const namesOf = (pods: Pod[]): string =>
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

/** As the add-on, or from its Helm chart. */
export async function hasAgent(site: Site): Promise<boolean> {
  if (site.cluster.autoMode) return true;
  const addon = await site.kinds.addon.read(AGENT, {});
  if (addon.state === "present" && !NOT_INSTALLED.includes(addon.spec.status ?? "")) return true;
  if (!site.hasKubernetes) return false;
  const labelSelector = `app.kubernetes.io/name=${AGENT}`;
  return (await site.kube.list<Pod>(corePath("pods", "kube-system"), { labelSelector })).some(isRunning);
}

export async function isFargateOnly({ pass, cluster, reads }: Site): Promise<boolean> {
  if (cluster.autoMode || (await listFargateProfiles(pass.aws, cluster)).length === 0) return false;
  return (await reads.nodes()).every(({ type }) => type === "fargate");
}

/** If the check cannot be made, what it last found stands. */
export async function orAsBefore(pass: Pass, subject: string, reasons: Reason[], check: () => Promise<void>) {
  try {
    await check();
  } catch {
    pass.lease?.check();
    await pass.keepFindings(subject, ...reasons);
  }
}

/** Only a pod from before the grant, or from a second mechanism, can lack it. Once there is none, none can come. */
async function mayHaveStalePods(pass: Pass, { want, workload: { key }, ask, outcome }: Use): Promise<boolean> {
  const { findings, statuses } = await pass.stored(want.subject);
  const reported = [...findings.values()].some(
    ({ reason, resource }) => (reason === "PodsNeedRestart" || reason === "BothMechanisms") && resource === key,
  );
  const settled = [...statuses.values()].some(
    ({ word, kind, state, since }) =>
      word === key && kind === ask.need.kind && state === "granted" && pass.now > since + PROPAGATION,
  );
  return reported || !settled || outcome?.step.action !== "leave";
}

export async function checkPods(site: Site, use: Use, all: Use[]): Promise<void> {
  const { pass, reads } = site;
  const { subject, principal } = use.want;
  const { key } = use.workload;
  const { need } = use.ask;
  if (!use.outcome || use.outcome.verdict) return;
  if (need.kind === "pod" && !need.sessionTags) {
    const message = `Without session tags, ${principal.name} trusts any association on this cluster, not only ${key}.`;
    pass.find(subject, key, { reason: "TrustLimitedToCluster", message });
  }
  if (!site.hasKubernetes) return;

  await orAsBefore(pass, subject, ["BothMechanisms", "PodsNeedRestart"], async () => {
    const annotated =
      need.kind === "irsa" ? principal.arn : (await reads.serviceAccount(key))?.metadata.annotations?.[ROLE_ANNOTATION];
    const associated =
      all.some(({ workload, outcome }) => workload.key === key && workload.word.kind === "pod" && !outcome?.verdict) ||
      (await reads.associationId(key));
    if (annotated && associated) {
      const message = `${key} has both an association and an IRSA annotation, for ${annotated}. New pods use Pod Identity.`;
      pass.find(subject, key, { reason: "BothMechanisms", message });
    }

    if (!(await mayHaveStalePods(pass, use))) return;
    const stale = (await livePods(site, key)).filter((pod) => {
      const { podIdentity, irsaRoles } = credentialsOf(pod);
      return !(associated && podIdentity) && !(need.kind === "irsa" && irsaRoles.includes(principal.arn));
    });
    const message = `These pods of ${key} started before the grant: ${namesOf(stale)}.`;
    if (stale.length > 0) pass.find(subject, key, { reason: "PodsNeedRestart", message });
  });
}

export async function checkAgent(site: Site): Promise<void> {
  const { pass, cluster } = site;
  pass.cover(AGENT_CHECK);
  const report = (reason: Reason, lack: string) =>
    pass.find(AGENT_CHECK, cluster.arn, { reason, message: `The cluster has associations, and no ${lack}.` });
  await orAsBefore(pass, AGENT_CHECK, ["FargateOnly", "NoPodIdentityAgent"], async () => {
    if (await isFargateOnly(site)) report("FargateOnly", "EC2 nodes");
    else if (!site.settings?.podIdentityAgent && !(await hasAgent(site))) report("NoPodIdentityAgent", AGENT);
  });
}
