/** What belongs to the cluster as a whole, rather than to one principal. */

import { UpdateClusterConfigCommand } from "@aws-sdk/client-eks";
import { digest } from "@lanyard/core";
import { describeUnreadable, isUnreadable } from "@lanyard/core/documents";
import type { Claim } from "@lanyard/core/plan";
import { matchesCluster } from "@lanyard/core/policy";
import { credentialsIn, secretName } from "../declared/secrets.ts";
import { explain } from "../errors.ts";
import { type AddonSpec, AGENT } from "../kinds/addon.ts";
import type { SecretSpec } from "../kinds/secret.ts";
import { converge } from "../pass/converge.ts";
import { attempt } from "../pass/kind.ts";
import { retryAfter } from "../pass/outcome.ts";
import { SWEEP } from "../state/jobs.ts";
import { bySubject, claimsOf, recordsIn } from "../state/records.ts";
import type { Item } from "../state/table.ts";
import { nodesToMap } from "./nodes.ts";
import { revisitIrsa, tendOidc } from "./oidc.ts";
import { type Opened, saveRecord } from "./open.ts";
import { tendOwnEntry } from "./reach.ts";
import { review } from "./review.ts";
import { CLUSTER, type Site } from "./site.ts";

export const fingerprintOf = ({ pass, cluster }: Site): string =>
  digest(pass.runtime.configDigest, cluster.born, cluster.tags, cluster.authMode);

async function upgradeAuthMode({ pass, cluster, settings, enforce, eks, hasEntries }: Site) {
  if (!settings?.upgradeAuthMode || hasEntries) return;
  const after = "API_AND_CONFIG_MAP";
  const change = {
    action: "update",
    kind: "auth-mode",
    key: cluster.name,
    before: cluster.authMode,
    after,
    drift: false,
  } as const;
  if (pass.dry || !enforce) return void pass.planned.push({ ...change, enforced: enforce });
  pass.retry(CLUSTER, "settling");
  if (cluster.status !== "ACTIVE") return;
  const command = new UpdateClusterConfigCommand({ name: cluster.name, accessConfig: { authenticationMode: after } });
  const failure = await attempt(() => eks.send(command));
  if (!failure) pass.record({ type: "change", change });
  else if (failure !== "overtaken") pass.find(CLUSTER, "authentication mode", failure);
}

async function checkAwsAuth(site: Site) {
  const { pass } = site;
  if (!site.settings || !site.hasAwsAuth || !site.hasKubernetes) return;
  try {
    for (const key of Object.values((await site.reads.awsAuth()).auth).filter(isUnreadable)) {
      pass.find(CLUSTER, `kube-system/aws-auth ${key.key}`, {
        reason: "AwsAuthUnreadable",
        message: describeUnreadable(key),
      });
    }
  } catch (error) {
    const problem = explain(error);
    pass.find(CLUSTER, "kube-system/aws-auth", problem);
    if (site.enforce) retryAfter(pass, CLUSTER, problem);
  }
}

async function tendAgent({ pass, cluster, settings, kinds, enforce }: Site, held: Claim[]) {
  // Auto Mode has the agent built in.
  const desired = settings?.podIdentityAgent && !cluster.autoMode ? [{ key: AGENT, subject: CLUSTER, spec: {} }] : [];
  const claims = claimsOf<AddonSpec>(held, kinds.addon.name);
  const [outcome] = await converge<AddonSpec>(pass, kinds.addon, { desired, claims, enforce });
  const observed = outcome?.desired && outcome.step.observed;
  if (observed?.state !== "present" || observed.spec.status !== "CREATE_FAILED") return;
  const message = `EKS could not install the add-on ${AGENT}. Mend what its health issues name, and delete it: Lanyard then installs it again.`;
  pass.find(CLUSTER, AGENT, { reason: "NoPodIdentityAgent", message });
}

function deliverSecrets({ pass, cluster, settings, kinds, enforce }: Site, held: Claim[]) {
  const { config, stage } = pass.runtime;
  const desired = (settings ? credentialsIn(config.iam) : []).flatMap(({ user, type, delivery }) => {
    const copy = delivery.kubernetesSecret;
    if (!copy || !matchesCluster(copy.clusters, cluster)) return [];
    return { key: `${copy.namespace}/${copy.name}`, subject: CLUSTER, spec: { copyOf: secretName(stage, user, type) } };
  });
  const claims = claimsOf<SecretSpec>(held, kinds.secret.name);
  return converge(pass, kinds.secret, { desired, claims, enforce: enforce && config.iam?.mode !== "observe" });
}

/** Gives the cluster's records by subject, as they were read. */
export async function prepare(opened: Opened): Promise<Map<string, Item[]>> {
  const { site, stored } = opened;
  const { pass } = site;
  pass.cover(CLUSTER);
  // Nothing is ever written for a cluster that has no record, or its deletion would go unnoticed.
  if (!stored) await saveRecord(opened, { ready: false });
  const items = stored ? await pass.runtime.table.list(pass.scope) : [];
  const known = recordsIn(items);
  const { claims } = known;

  await upgradeAuthMode(site);
  await tendOwnEntry(site);
  await checkAwsAuth(site);
  const provider = await tendOidc(site, known);
  revisitIrsa(site, known, provider);
  await tendAgent(site, claims);
  await deliverSecrets(site, claims);
  site.record = { ...site.record, provider, nodes: await nodesToMap(site) };

  const records = bySubject(items);
  const fingerprint = fingerprintOf(site);
  const holding = await review(site, records, fingerprint);
  if (!stored?.fingerprint) pass.record({ type: "cluster", state: "ready" });
  else if (
    stored.authMode !== site.cluster.authMode ||
    stored.backend !== site.backend ||
    stored.mode !== site.record.mode
  )
    pass.wake({ name: SWEEP, lane: "sweep" });
  await saveRecord(opened, { ready: true, fingerprint, holding });
  return records;
}
