/** Pod Identity and IRSA. The service account is reserved first, so that a role which loses it gets no trust. */

import { conflict, pending, shell, type Verdict } from "@lanyard/core";
import {
  type AssociationSpec,
  type Claim,
  claimsOfKind,
  type TrustRequest,
  trustRequestFor,
  workloadsIn,
} from "@lanyard/core/plan";
import { type Grant, grantId } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import { runCheck } from "../converge/check.ts";
import { converge } from "../converge/converge.ts";
import type { Outcome } from "../converge/outcome.ts";
import type { Pass } from "../converge/pass.ts";
import { roleScopeOf } from "../scopes.ts";
import { statusId } from "../state/items.ts";
import { TRUST } from "../state/jobs.ts";
import { podIdentityAgent } from "./checks/agent.ts";
import { podsCheck } from "./checks/pods.ts";
import type { ClusterContext } from "./context.ts";
import { claimsIn, type Grantee, noteObstacles } from "./grantee.ts";
import { associationNow, claimsToKeep, replacedClaims, trustNow } from "./handover.ts";
import { trustKey } from "./kinds/trust.ts";
import { type ManagedCluster, providerIn } from "./managed-cluster.ts";
import { ensureProvider } from "./oidc.ts";
import type { WorkloadAccess } from "./workload-access.ts";
import { associationObstacle, otherRoleObstacle, serviceAccountObstacle, trustObstacle } from "./workload-obstacles.ts";

async function workloadsOf(
  context: ClusterContext,
  grantees: Grantee[],
  kind: "pod" | "irsa",
): Promise<WorkloadAccess[]> {
  const asked = grantees.flatMap((grantee) =>
    workloadsIn(grantee.grants, kind).map((workload) => ({ grantee, workload })),
  );
  const accesses = await inParallel(asked, async ({ grantee, workload }) => {
    const rival = await otherRoleObstacle(context, grantee, workload);
    if (rival) return void grantee.block(workload.grants, rival);
    const trust = trustRequestFor(
      context.cluster.arn,
      grantee.principal.arn,
      workload,
      providerIn(context.cluster, grantee.principal.account),
    );
    return { grantee, workload, trust, waiting: await trustObstacle(context.pass, grantee, trust) };
  });
  return accesses.flatMap((access) => access ?? []);
}

const isTrusted = ({ kinds }: ClusterContext, { grantee, trust }: WorkloadAccess) =>
  grantee.holds(kinds.trust, trustKey(grantee.principalKey, trust.need));

const desiredFor = <Spec>({ grantee, workload, waiting }: WorkloadAccess, spec: Spec) =>
  grantee.desire(workload.key, spec, workload.grants, waiting);

const TRUST_WITHHELD = pending("ObserveMode", "Lanyard would add the trust statement.");

function noteOutcomes<Spec>(
  { enforce }: ManagedCluster,
  grantees: Grantee[],
  accesses: WorkloadAccess[],
  outcomes: Outcome<Spec>[],
) {
  for (const outcome of outcomes)
    if (!enforce && outcome.desired && outcome.verdict?.reason === "AwaitingTrust") outcome.verdict = TRUST_WITHHELD;
  noteObstacles(grantees, outcomes);
  const byWorkload = new Map(outcomes.map((outcome) => [`${outcome.desired?.job} ${outcome.step.key}`, outcome]));
  for (const access of accesses)
    access.outcome = byWorkload.get(`${access.grantee.principalKey} ${access.workload.key}`);
}

/** It goes by the answers too, since the pass that made the association may have crashed. */
async function isNewlyGranted(
  pass: Pass,
  { grantee: { principalKey }, workload, outcome }: WorkloadAccess,
): Promise<boolean> {
  if (!outcome || outcome.verdict) return false;
  const { statuses } = await pass.records.of(principalKey);
  const isAnswered = (grant: Grant) => statuses.get(statusId(grantId(grant)))?.state === "granted";
  return outcome.step.action === "create" || !workload.grants.every(isAnswered);
}

/** EKS would put back whatever Lanyard changed. An add-on's ARN ends in `/<cluster>/<add-on>/<id>`. */
function ownedByAddon({ name, region }: ManagedCluster, addonArn: string): Verdict {
  const [, , addon = ""] = addonArn.split("/");
  const command = shell`aws eks update-addon --region ${region} --cluster-name ${name} --addon-name ${addon} --pod-identity-associations '[]'`;
  return conflict(
    "OwnedByAddon",
    `The add-on ${addon} owns this association, so Lanyard leaves it alone. To hand it over, run \`${command}\`, then \`lanyard sync\`, and restart its pods.`,
  );
}

async function convergeAssociations(
  context: ClusterContext,
  grantees: Grantee[],
  spared: Claim[],
): Promise<WorkloadAccess[]> {
  const kind = context.kinds.association;
  const accesses = await workloadsOf(context, grantees, "pod");
  const desired = accesses.map((access) => desiredFor(access, associationNow(context, access)));
  const outcomes = await converge(context.pass, kind, {
    desired,
    claims: claimsIn<AssociationSpec>(grantees, kind).filter((claim) => !spared.includes(claim)),
    enforce: context.cluster.enforce,
  });
  for (const outcome of outcomes) {
    const { observed } = outcome.step;
    const owner = observed.state === "present" && outcome.verdict && observed.spec.owner;
    if (owner) outcome.verdict = ownedByAddon(context.cluster, owner);
  }
  noteOutcomes(context.cluster, grantees, accesses, outcomes);
  const arrivals = context.pass.dry ? [] : await inParallel(accesses, (access) => isNewlyGranted(context.pass, access));
  if (arrivals.includes(true)) {
    const claims = (
      await inParallel(grantees, ({ principalKey }) => context.pass.records.claimsOf(principalKey))
    ).flat();
    await runCheck(context.pass, podIdentityAgent, { ...context, claims });
  }
  return accesses;
}

async function convergeAnnotations(
  context: ClusterContext,
  grantees: Grantee[],
  spared: Claim[],
): Promise<WorkloadAccess[]> {
  const kind = context.kinds.serviceAccount;
  const providers = new Map<string, Promise<Verdict | undefined>>();
  const kept = await inParallel(
    await workloadsOf(context, grantees, "irsa"),
    async (access): Promise<WorkloadAccess[]> => {
      const { grantee, workload } = access;
      const association = await associationObstacle(context, grantee, workload);
      // A role that has the service account already keeps it: its running pods depend on the trust.
      if (association && !isTrusted(context, access) && !grantee.holds(kind, workload.key)) {
        grantee.block(workload.grants, association);
        if (context.cluster.enforce) context.pass.requeue.retryAfter(grantee.principalKey, association);
        return [];
      }
      const { account } = grantee.principal;
      if (!providers.has(account)) providers.set(account, ensureProvider(context, account, grantee.principalKey));
      const provider = await providers.get(account);
      const overridden = association?.state === "conflict" ? association : undefined;
      const waiting = overridden ?? provider ?? (await serviceAccountObstacle(context, workload)) ?? access.waiting;
      return [{ ...access, waiting, lacksProvider: provider && provider.reason !== "ObserveMode" }];
    },
  );
  const accesses = kept.flat();
  const desired = accesses.map((access) => desiredFor(access, { role: access.grantee.principal.arn }));
  const outcomes = await converge(context.pass, kind, {
    desired,
    claims: claimsIn<{ role: string }>(grantees, kind).filter((claim) => !spared.includes(claim)),
    enforce: context.cluster.enforce,
  });
  noteOutcomes(context.cluster, grantees, accesses, outcomes);
  return accesses;
}

/** Whether the role holds the service account, and so should trust it. */
function deservesTrust(context: ClusterContext, access: WorkloadAccess): boolean {
  const { outcome, lacksProvider } = access;
  const why = outcome?.step.action === "leave" && outcome.step.why;
  if (why === "NotOwned" || why === "Unclaimed" || why === "Incumbent") return false;
  const uncertain = why === "Unknown" || why === "MarkMissing" || lacksProvider;
  return !uncertain || isTrusted(context, access);
}

export async function reconcileWorkloads(context: ClusterContext, grantees: Grantee[]): Promise<void> {
  const {
    pass,
    cluster: { enforce },
  } = context;
  const { association } = context.kinds;
  const givingWay = grantees.flatMap((grantee) => replacedClaims(context, grantee, "irsa"));
  const pods = await convergeAssociations(context, grantees, givingWay);
  const accesses = [...pods, ...(await convergeAnnotations(context, grantees, claimsToKeep(context, pods)))];
  const kept = claimsToKeep(context, accesses);
  const replaced = claimsOfKind<AssociationSpec>(givingWay, association.name).filter((claim) => !kept.includes(claim));
  if (replaced.length > 0) await converge(pass, association, { desired: [], claims: replaced, enforce });

  const trusted = accesses.filter((access) => deservesTrust(context, access));
  const desired = trusted.map((access) => {
    const { grantee, trust, workload } = access;
    return grantee.desire(trustKey(grantee.principalKey, trust.need), trustNow(context, access), workload.grants);
  });
  const claims = claimsIn<TrustRequest>(grantees, context.kinds.trust).filter((claim) => !kept.includes(claim));
  const outcomes = await converge(pass, context.kinds.trust, { desired, claims, enforce });
  if (enforce) noteObstacles(grantees, outcomes);

  for (const { grantee, waiting } of enforce
    ? accesses.filter((access) => access.outcome?.verdict === access.waiting)
    : []) {
    // Changes to a trust policy come as events; nothing tells of a new service account.
    if (waiting && waiting.reason !== "TrustMissing" && waiting.reason !== "Fight")
      pass.requeue.retryAfter(grantee.principalKey, waiting);
    if (waiting?.reason === "AwaitingTrust")
      pass.requeue.add({ scope: roleScopeOf(pass.runtime, grantee.principalKey), name: TRUST });
  }
  await inParallel(accesses, (access) => runCheck(pass, podsCheck(access, accesses), context));
}
