/** How Lanyard itself gets into a cluster's Kubernetes API. */

import { GetCallerIdentityCommand } from "@aws-sdk/client-sts";
import { parsePrincipalArn, pending, principalKeyOfArn, withoutPath } from "@lanyard/core";
import { type Claim, defaultUsername, type EntrySpec, isLive, LEVEL_POLICIES, type Policies } from "@lanyard/core/plan";
import { matchesCluster } from "@lanyard/core/policy";
import { memoized } from "../async.ts";
import { readPrincipal } from "../aws/iam.ts";
import { Blocked } from "../errors.ts";
import { Kube } from "../kubernetes/client.ts";
import { clusterToken } from "../kubernetes/token.ts";
import { converge } from "../pass/converge.ts";
import { claimsOf } from "../state/records.ts";
import type { Site } from "./site.ts";

/** The subject of Lanyard's own access entry. */
export const OWN_ENTRY = "own-entry";

export function connect(site: Site): Kube {
  const { pass, cluster, wayIn } = site;
  const sts = () => pass.aws.sts(cluster.account, cluster.region, wayIn?.kubernetesRole);
  const token = memoized(async () => {
    if (!site.hasKubernetes)
      throw new Blocked(pending("KubernetesDisabled", "kubernetesApi is false for this cluster."));
    return clusterToken(sts(), cluster, pass.runtime.now());
  });
  const caller = memoized(async () => {
    const { Arn = "" } = await sts().send(new GetCallerIdentityCommand());
    return Arn.replace(/:sts::(\d+):assumed-role\/([^/]+)\/.*/, ":iam::$1:role/$2");
  });
  const letIn = memoized(async (unmapped) => admitSelf(site, await caller(), unmapped === "true"));

  return new Kube({
    cluster,
    token,
    guard: pass.lease,
    async refused(status, message, retried) {
      // mapAccounts lets in a role that has no mapping, under its own ARN and with no rights.
      const unmapped = status === 401 || message.includes(`User "${await caller()}"`);
      const admitted = await letIn(String(unmapped));
      if (admitted && !retried) return;
      if (admitted) throw new Blocked(pending("Propagating", "Lanyard's own access entry has not taken effect yet."));
      throw new Blocked(pending("KubernetesRefused", `${message}. ${howToAdmit(site, await caller(), unmapped)}`));
    },
  });
}

/** False when a person runs a command under their own credentials, or the file names a role to assume. */
function actsAsItself({ pass: { runtime }, cluster, settings }: Site): boolean {
  return !settings?.kubernetesRole && (runtime.ownCredentials || cluster.account !== runtime.account);
}

function howToAdmit(site: Site, arn: string, unmapped: boolean): string {
  if (site.hasEntries) {
    if (!unmapped) return `${arn} has a row or an entry that gives too little. Widen or remove it.`;
    const orEnforce = actsAsItself(site) && !site.enforce ? ", or let Lanyard make its own with mode: enforce" : "";
    return `Give ${arn} an access entry${orEnforce}.`;
  }
  const key = parsePrincipalArn(arn)?.type === "user" ? ["mapUsers", "userarn"] : ["mapRoles", "rolearn"];
  const row = `{ ${key[1]}: "${withoutPath(arn)}", username: lanyard, groups: ["system:masters"] }`;
  return `Add this row to ${key[0]} in kube-system/aws-auth: - ${row}`;
}

const ownClaims = async ({ pass }: Site) => claimsOf<EntrySpec>(await pass.claims(OWN_ENTRY), OWN_ENTRY).filter(isLive);

/** The least that lets Lanyard do what the file can ask of it here, and undo what it has done. */
async function leastPolicies(site: Site): Promise<Policies> {
  const { pass, cluster } = site;
  const { config, table } = pass.runtime;
  const holds = async (kind: string) =>
    (await table.list<Claim>(pass.scope, `claim#${kind}#`)).some(({ data }) => isLive(data));
  const words = [...config.allow, ...config.grants].flatMap((rule) =>
    matchesCluster(rule.clusters, cluster) ? rule.words : [],
  );
  const deliversSecrets = config.iam?.users.some(
    (user) => user.accessKey?.kubernetesSecret || user.loginProfile?.kubernetesSecret,
  );

  // Only a cluster admin may bind the role cluster-admin.
  if (site.backend === "aws-auth" || (await holds("row")) || (await holds("binding"))) {
    return { [LEVEL_POLICIES["cluster-admin"]]: "cluster" };
  }
  const editsAnywhere = words.some(({ kind }) => kind === "irsa") || deliversSecrets;
  if (editsAnywhere || (await holds("service-account")) || (await holds("secret"))) {
    return { [LEVEL_POLICIES.edit]: "cluster" };
  }
  return {
    [LEVEL_POLICIES.view]: words.some(({ kind }) => kind === "pod") ? "cluster" : ["kube-system"],
    ...((site.wantsOidc || (await holds("configmap"))) && { [LEVEL_POLICIES.edit]: ["kube-public"] }),
  };
}

/** With the role's id, so that the entry is made again when a new deployment has remade the role. */
async function keepEntry(site: Site, { arn, id }: { arn: string; id?: string }, claims: Claim<EntrySpec>[]) {
  const spec = { type: "STANDARD", username: defaultUsername(arn), groups: [], policies: await leastPolicies(site) };
  site.pass.cover(OWN_ENTRY);
  const desired = [{ key: arn, subject: OWN_ENTRY, spec, principal: { arn, id } }];
  const outcomes = await converge(site.pass, site.kinds.ownEntry, { desired, claims, enforce: true });
  return outcomes.find((outcome) => outcome.desired);
}

/** True when the call is worth making again. */
async function admitSelf(site: Site, caller: string, unmapped: boolean): Promise<boolean> {
  const { pass } = site;
  if (pass.dry || !site.enforce || !site.hasEntries || !actsAsItself(site)) return false;
  const claims = await ownClaims(site);
  // Someone has mapped this role already, and an entry would override what they gave it.
  if (!unmapped && claims.length === 0) return false;

  const role = await readPrincipal(pass.runtime, principalKeyOfArn(caller) ?? "", pass.aws);
  const outcome = await keepEntry(site, typeof role === "string" ? { arn: caller } : role, claims);
  if (outcome?.verdict?.state === "pending") throw new Blocked(outcome.verdict);
  const justMade = claims.some(({ since = 0 }) => pass.now - since < 60_000);
  return !outcome?.verdict && (outcome?.step.action !== "leave" || justMade);
}

/** Narrows or removes Lanyard's own entry when the file asks less of it. */
export async function tendOwnEntry(site: Site): Promise<void> {
  const claims = await ownClaims(site);
  if (!claims[0] || !site.enforce) return;
  if (site.hasKubernetes && !site.settings?.kubernetesRole)
    await keepEntry(site, claims[0].principal ?? { arn: claims[0].key }, claims);
  else await converge(site.pass, site.kinds.ownEntry, { desired: [], claims, enforce: true });
}
