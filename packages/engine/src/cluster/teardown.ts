import { MINUTE, type Verdict } from "@lanyard/core";
import type { Claim, TrustRequest } from "@lanyard/core/plan";
import { inParallel } from "../async.ts";
import { type ProviderSpec, providerKind } from "../kinds/provider.ts";
import { trustKind } from "../kinds/trust.ts";
import { commit } from "../pass/commit.ts";
import { converge } from "../pass/converge.ts";
import { Pass } from "../pass/pass.ts";
import { type ClusterRecord, clusterKey, sweptKey } from "../state/fleet.ts";
import type { Job } from "../state/jobs.ts";
import { claimsOf, recordsIn } from "../state/records.ts";

/** The job that looks again for a deleted cluster's providers, and the prefix of the notes that say which. */
export const REMAINS = "remains";
/** Longer than IAM takes to show a provider that was made just before its cluster went. */
const SECOND_LOOK = 5 * MINUTE;

interface Remains {
  born: number;
  claims: Claim<ProviderSpec>[];
}

/** For the cluster that was born then, which may no longer be the one of that name. */
function passFor({ runtime, scope, lease }: Pass, born: number): Pass {
  const pass = new Pass(runtime, scope, lease);
  pass.born = born;
  return pass;
}

const removeProviders = (pass: Pass, claims: Claim<ProviderSpec>[]) =>
  converge(pass, providerKind(pass, { clusterLives: false }), { desired: [], claims, enforce: true });

/** A provider that we may not delete is reported as an orphan. */
const worthRetrying = ({ verdict }: { verdict?: Verdict }) =>
  verdict?.reason === "CallFailed" || verdict?.reason === "Throttled";

/** Removes what a deleted cluster left outside itself, then its state. False while a removal is worth trying again. */
export async function tearDown(parent: Pass, { born }: ClusterRecord, { remade }: { remade: boolean }) {
  const { runtime, scope } = parent;
  const pass = passFor(parent, born);
  const { claims, statuses } = recordsIn(await runtime.table.list(scope));
  const needs = claimsOf<TrustRequest>(claims, "trust");
  const trust = await converge(pass, trustKind(pass), { desired: [], claims: needs, enforce: true });
  const providers = await removeProviders(pass, claimsOf(claims, "provider"));
  parent.planned.push(...pass.planned);
  if (pass.dry) return true;

  const unseen = providers.flatMap(({ step }) => (step.observed.state !== "present" && step.claim) || []);
  if (unseen.length > 0) {
    await pass.put({ sk: `${REMAINS}#${born}`, data: { born, claims: unseen } satisfies Remains });
    pass.wake({ name: REMAINS, at: pass.now + SECOND_LOOK });
  }
  // The roles' scopes finish their own part.
  const finished = ![...trust, ...providers].some(worthRetrying);
  if (finished) {
    for (const status of statuses.values()) pass.record({ type: "withdrawn", status });
    pass.record({ type: "cluster", state: "deleted" });
  }
  await commit(pass);
  if (!finished) return false;

  await inParallel(await runtime.table.list(scope), async (item) => {
    const { sk, dueAt } = item as typeof item & Partial<Job>;
    const stays =
      sk === "lease" || /^(job#)?(outbox|remains)/.test(sk) || (dueAt !== undefined && (remade || dueAt <= pass.now));
    if (!stays) await pass.remove(item);
  });
  await pass.remove(sweptKey(scope));
  await pass.remove(clusterKey(scope));
  return true;
}

/** Removes the providers that IAM did not show when their cluster was torn down. */
export async function clearRemains(parent: Pass): Promise<void> {
  for (const item of await parent.runtime.table.list<Remains>(parent.scope, `${REMAINS}#`)) {
    const pass = passFor(parent, item.data.born);
    // As live claims, since a failed read of a tombstone is not tried again.
    const claims = item.data.claims.map(({ releasedAt, ...claim }) => claim);
    const outcomes = await removeProviders(pass, claims);
    await commit(pass);
    if (outcomes.some(worthRetrying)) parent.retry(REMAINS);
    else await pass.remove(item);
  }
}
