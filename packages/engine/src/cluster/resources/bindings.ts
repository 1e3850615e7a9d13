/** Binds the groups that access entries get for custom resources. On aws-auth the built-in roles take them in. */

import { matchesPattern, sameData } from "@lanyard/core";
import { type BindingSpec, bindingKey, claimsOfKind, isLive, resourceAccessFor, shortName } from "@lanyard/core/plan";
import { customResourceRoleName } from "@lanyard/deployment";
import { converge } from "../../converge/converge.ts";
import { verdictOf } from "../../errors.ts";
import { corePath } from "../../kubernetes/client.ts";
import { readLiveClaims } from "../../state/items.ts";
import type { ClusterContext } from "../context.ts";
import { BINDINGS } from "../kinds/binding.ts";

/** One for each level and namespace. A namespace that is missing gets its own from a later sweep. */
async function desiredBindings({ pass, cluster, api, kinds }: ClusterContext): Promise<Map<string, BindingSpec>> {
  const entries = cluster.settings?.customResources
    ? await readLiveClaims(pass.runtime, pass.scope, kinds.entry.name)
    : [];
  const byGroup = new Map(entries.flatMap(({ grants }) => resourceAccessFor(grants)).map((one) => [one.group, one]));
  const isScoped = [...byGroup.values()].some(({ namespace }) => namespace);
  const listed = isScoped ? await api.kube.list(corePath("namespaces")) : [];
  const namespaces = listed.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name));

  const bindings = new Map<string, BindingSpec>();
  for (const { level, namespace: pattern, group } of byGroup.values()) {
    const name = `lanyard-${shortName(pass.runtime.deployment)}-custom-resources-${level}`;
    for (const namespace of pattern ? namespaces.filter((one) => matchesPattern(pattern, one)) : [undefined]) {
      const key = bindingKey({ namespace, name });
      const subjects = [...(bindings.get(key)?.subjects ?? []), `Group/${group}`].sort();
      bindings.set(key, { namespace, name, role: `ClusterRole/${customResourceRoleName(level)}`, subjects });
    }
  }
  return bindings;
}

/** A sweep reads them all. Any other pass reads only those that the claims show to be out of date. */
export async function reconcileResourceBindings(context: ClusterContext, { isSweep = false } = {}): Promise<void> {
  const { pass, cluster, kinds } = context;
  const held = claimsOfKind<BindingSpec>(await pass.records.claimsOf(BINDINGS), kinds.resourceBinding.name);
  const wanted = await desiredBindings(context).catch((error) => {
    const problem = verdictOf(error);
    pass.findings.raise(BINDINGS, "namespaces", problem);
    if (cluster.enforce) pass.requeue.retryAfter(BINDINGS, problem);
  });
  if (!wanted) return;

  const applied = new Map(held.map((claim) => [claim.key, claim.applied]));
  const isDue = (key: string) => isSweep || !wanted.has(key) || !sameData(applied.get(key), wanted.get(key));
  await converge(pass, kinds.resourceBinding, {
    desired: [...wanted].flatMap(([key, spec]) => (isDue(key) ? { key, spec, job: BINDINGS } : [])),
    claims: held.filter((claim) => isDue(claim.key) && (isLive(claim) || wanted.has(claim.key))),
    enforce: cluster.enforce,
  });
}
