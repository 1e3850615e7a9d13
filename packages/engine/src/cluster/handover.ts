/** A service account that keeps its role through a change must have it between the writes too. */

import { isFailure, isPassing } from "@lanyard/core";
import { type AssociationSpec, associationFor, type Claim, workloadsIn } from "@lanyard/core/plan";
import { hasExpired } from "@lanyard/core/requests";
import type { ClusterContext } from "./context.ts";
import { claimsIn, type Grantee } from "./grantee.ts";
import type { WorkloadAccess } from "./workload-access.ts";

type Mechanism = "pod" | "irsa";

/** A plan shows where a change ends, and not the steps on the way. */
const writes = ({ pass, cluster }: ClusterContext) => cluster.enforce && !pass.dry;

/** The claims of one mechanism, trust included, for service accounts that now ask for the same role by the other. */
export function replacedClaims(context: ClusterContext, grantee: Grantee, by: Mechanism): Claim[] {
  if (!writes(context)) return [];
  const from = by === "pod" ? "irsa" : "pod";
  const asksFor = (kind: Mechanism, key: string) => workloadsIn(grantee.grants, kind).some((one) => one.key === key);
  // Pods that are chained to another role get something that IRSA does not give.
  const standing = grantee.claims.filter(
    ({ kind, key, grants }) =>
      grantee.holds({ name: kind }, key) &&
      grants.some((grant) => !hasExpired(grant, context.pass.now)) &&
      !grants.some(({ options }) => options?.targetRole),
  );
  return standing.filter(({ grants }) =>
    workloadsIn(grants, from).some(({ key }) => asksFor(by, key) && !asksFor(from, key)),
  );
}

/** Those that must stay for now, because what replaces them is on its way. */
export function claimsToKeep(context: ClusterContext, accesses: WorkloadAccess[]): Claim[] {
  return accesses.flatMap(({ grantee, workload: { key, word }, outcome }) =>
    outcome?.verdict && isPassing(outcome.verdict.reason)
      ? replacedClaims(context, grantee, word.kind).filter(({ grants }) =>
          workloadsIn(grants, word.kind === "pod" ? "irsa" : "pod").some((one) => one.key === key),
        )
      : [],
  );
}

function lastApplied({ kinds }: ClusterContext, { grantee, workload: { key } }: WorkloadAccess) {
  if (!grantee.holds(kinds.association, key)) return undefined;
  return claimsIn<AssociationSpec>([grantee], kinds.association).find((claim) => claim.key === key)?.applied;
}

/** Session tags go off only once the trust policy admits a pod without them. */
export function associationNow(context: ClusterContext, access: WorkloadAccess): AssociationSpec {
  const next = associationFor(access.grantee.principal.arn, access.workload);
  const last = lastApplied(context, access);
  const waits = writes(context) && access.waiting?.reason === "AwaitingTrust" && !next.sessionTags;
  return waits && last?.sessionTags ? last : next;
}

/** And the trust policy asks for them only once the association sends them. */
export function trustNow(context: ClusterContext, access: WorkloadAccess): WorkloadAccess["trust"] {
  const { trust, outcome } = access;
  const reason = outcome?.verdict?.reason;
  const failed = reason && (isFailure(reason) || reason === "Propagating");
  return trust.need.kind === "pod" && failed && lastApplied(context, access)?.sessionTags === false
    ? { ...trust, need: { ...trust.need, sessionTags: false } }
    : trust;
}
