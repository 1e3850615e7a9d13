/** Findings about what stands between a granted workload and a pod that works. They never change a request's state. */

import { MINUTE } from "@lanyard/core";
import type { Check } from "../../converge/check.ts";
import type { Pass } from "../../converge/pass.ts";
import { credentialsOf, podNames, podsRunningAs, restartCommand } from "../../kubernetes/pods.ts";
import type { KindContext } from "../kinds/kind.ts";
import { ROLE_ANNOTATION } from "../kinds/service-account.ts";
import type { WorkloadAccess } from "../workload-access.ts";

/** How long a new association may take to reach the webhook that gives pods their credentials. */
const ASSOCIATION_DELAY = MINUTE;

/** Its findings are filed under the role. `all` are the other workloads of this pass. */
export const podsCheck = (access: WorkloadAccess, all: WorkloadAccess[]): Check<KindContext> => ({
  name: access.grantee.principalKey,
  reasons: ["BothMechanisms", "PodsNeedRestart"],
  async *run({ pass, cluster, api }) {
    const {
      grantee: { principal },
      workload: { key },
      trust: { need },
      outcome,
    } = access;
    if (!outcome || outcome.verdict) return;
    if (need.kind === "pod" && !need.sessionTags) {
      const message = `Without session tags, ${principal.name} trusts any association on this cluster, not only ${key}.`;
      yield { resource: key, reason: "TrustLimitedToCluster", message };
    }
    if (!cluster.hasKubernetes) return;

    const annotated =
      need.kind === "irsa" ? principal.arn : (await api.serviceAccount(key))?.metadata.annotations?.[ROLE_ANNOTATION];
    const associated =
      all.some(({ workload, outcome }) => workload.key === key && workload.word.kind === "pod" && !outcome?.verdict) ||
      (await api.associationId(key));
    if (annotated && associated) {
      const message = `${key} has both an association and an IRSA annotation, for ${annotated}. New pods use Pod Identity.`;
      yield { resource: key, reason: "BothMechanisms", message };
    }

    if (!(await mayHaveStalePods(pass, access))) return;
    const stale = (await podsRunningAs(api.kube, key)).filter((pod) => {
      const { podIdentity, irsaRoles } = credentialsOf(pod);
      return !(associated && podIdentity) && !(need.kind === "irsa" && irsaRoles.includes(principal.arn));
    });
    const message = `These pods of ${key} started before the grant: ${podNames(stale)}. To restart them: ${restartCommand(stale)}`;
    if (stale.length > 0) yield { resource: key, reason: "PodsNeedRestart", message };
  },
});

/** Pods that start after a grant has settled get its credentials, so they are listed only until then, or while reported. */
async function mayHaveStalePods(
  { records, now }: Pass,
  { grantee, workload: { key }, trust, outcome }: WorkloadAccess,
) {
  const { findings, statuses } = await records.of(grantee.principalKey);
  const isReported = findings.some(
    ({ reason, resource }) => (reason === "PodsNeedRestart" || reason === "BothMechanisms") && resource === key,
  );
  const hasSettled = [...statuses.values()].some(
    ({ word, kind, state, since }) =>
      word === key && kind === trust.need.kind && state === "granted" && now > since + ASSOCIATION_DELAY,
  );
  return isReported || !hasSettled || outcome?.step.action !== "leave";
}
