/** Installs and upgrades the definitions and their ClusterRoles, and gives them up when the file turns them off. */

import { sameData } from "@lanyard/core";
import type { ResourceKind } from "@lanyard/core/namespaces";
import { type Claim, claimsOfKind, isLive } from "@lanyard/core/plan";
import { customResourceRole } from "@lanyard/deployment";
import { converge } from "../../converge/converge.ts";
import { releaseResources } from "../../converge/ownership.ts";
import { customKindOf, definitionName } from "../../kubernetes/custom-resources.ts";
import { RESOURCES } from "../../state/resources.ts";
import type { ClusterContext } from "../context.ts";
import { type ClusterRoleSpec, type DefinitionSpec, definitionSpecOf } from "../kinds/definition.ts";

/** With no kinds, nothing is wanted. */
export async function installDefinitions(context: ClusterContext, held: Claim[], wanted: ResourceKind[]) {
  const { pass, cluster, kinds } = context;
  const { enforce } = cluster;
  const customKinds = wanted.map(customKindOf);

  const desired = customKinds.map((one) => ({ key: definitionName(one), job: RESOURCES, spec: definitionSpecOf(one) }));
  const claims = claimsOfKind<DefinitionSpec>(held, kinds.definition.name);
  const isWanted = (claim: Claim) => desired.some(({ key }) => key === claim.key);
  const outcomes = await converge(pass, kinds.definition, { desired, claims: claims.filter(isWanted), enforce });
  for (const { step, desired } of outcomes) {
    // The operator's own definitions differ from Lanyard's, and do the job.
    const isOthers = step.action === "leave" && step.why === "Usable" && desired?.spec.kind === "PodRole";
    if (!isOthers || step.observed.state !== "present" || sameData(step.observed.spec, desired.spec)) continue;
    const message = `Someone else installed ${step.key}, and it is not this version's.`;
    pass.findings.raise(RESOURCES, step.key, { reason: "DefinitionOutdated", message });
  }
  const unwanted = claims.filter((claim) => !isWanted(claim));
  if (enforce) await releaseResources(pass, kinds.definition, unwanted);

  const roles = wanted.length > 0 ? (["view", "edit"] as const).map((one) => customResourceRole(one, customKinds)) : [];
  await converge<ClusterRoleSpec>(pass, kinds.clusterRole, {
    desired: roles.map(({ metadata: { name, labels }, rules }) => ({
      key: name,
      job: RESOURCES,
      spec: { labels, rules },
    })),
    // Once it has let go, Lanyard may no longer look.
    claims: claimsOfKind<ClusterRoleSpec>(held, kinds.clusterRole.name).filter(
      (claim) => roles.length > 0 || isLive(claim),
    ),
    enforce,
  });
}
