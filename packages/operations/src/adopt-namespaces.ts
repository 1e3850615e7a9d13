/** `adopt --namespaces`: takes over what aws-iam-operator made, as far as the rules' `adopts` name it. */

import { parseClusterArn, UserError } from "@lanyard/core";
import { decodePolicy } from "@lanyard/core/documents";
import { type AdoptedSpec, lossesOnAdoption } from "@lanyard/core/namespaces";
import {
  type AdoptedResource,
  accountScope,
  adoptNamespaceIam,
  createPass,
  liftFinalizers,
  openActiveCluster,
  type Runtime,
  reconcileClusterWide,
  runCommandPass,
} from "@lanyard/engine";
import { resolveCluster } from "./resolve.ts";

type Refused = AdoptedResource & { why: string };

/** It takes nothing over, and gives each candidate as left, with what it would lose. */
async function preview(runtime: Runtime, scope: string, cluster: string, namespaces: string[]): Promise<Refused[]> {
  const { adopted, refused, policies } = await adoptNamespaceIam(createPass(runtime, scope), cluster, namespaces);
  const documentOf = (arn: string) => {
    const versions = policies.find(({ Arn }) => Arn === arn)?.PolicyVersionList;
    const document = versions?.find(({ IsDefaultVersion }) => IsDefaultVersion)?.Document;
    return document ? decodePolicy(document) : undefined;
  };
  const candidates = adopted.map((one) => {
    const losses = lossesOnAdoption(one.before as AdoptedSpec, one.after as AdoptedSpec, documentOf);
    return { ...one, why: [...losses, "--force takes it over."].join(" ") };
  });
  return [...candidates, ...refused];
}

/** With no namespaces, for all of the cluster's. */
export async function adoptNamespaces(runtime: Runtime, name: string, namespaces: string[], force: boolean) {
  const cluster = await resolveCluster(runtime, name);
  const scope = accountScope(runtime, parseClusterArn(cluster)?.account ?? "");
  await runCommandPass(runtime, cluster, async (pass) => {
    const context = await openActiveCluster(pass);
    if (!context.cluster.enforce || !context.cluster.settings?.customResources)
      throw new UserError("Lanyard adopts for namespaces only on a cluster with mode: enforce and customResources.");
    // The manifests may be newer than the last poll.
    await reconcileClusterWide(context);
  });
  if (!force) return { done: [], refused: await preview(runtime, scope, cluster, namespaces) };

  const result: { done: AdoptedResource[]; refused: Refused[] } = { done: [], refused: [] };
  await runCommandPass(runtime, scope, async (pass) => {
    const { adopted, refused } = await adoptNamespaceIam(pass, cluster, namespaces);
    result.refused.push(...refused);
    for (const one of adopted) {
      if (pass.records.savedClaim(one.kind, one.key)?.applied) result.done.push(one);
      else result.refused.push({ ...one, why: "It could not be taken over. See `lanyard status`." });
    }
  });
  const lifted = await runCommandPass(runtime, cluster, async (pass) =>
    liftFinalizers(await openActiveCluster(pass), namespaces),
  );
  for (const { why, ...one } of lifted) {
    if (why) result.refused.push({ ...one, why });
    else result.done.push(one);
  }
  return result;
}
