/** What a sweep would change: the sweep itself, without a lease. */

import { isFailure, parseClusterArn, type Reason } from "@lanyard/core";
import { type Finding, type Status, statusesWithoutCluster } from "@lanyard/core/requests";
import {
  accountScope,
  collecting,
  createPass,
  enrolledAccounts,
  indexInMemory,
  inParallel,
  organizationScope,
  type Pass,
  type PlannedChange,
  plannedRoles,
  sweepAccount,
  sweepCluster,
  sweepOrganization,
  together,
  verdictOf,
} from "@lanyard/engine";
import { type Connection, RUNTIME } from "./connection.ts";
import { reachableClusters } from "./resolve.ts";

export interface Plan {
  /** `enforced` is false where the mode is observe. */
  changes: PlannedChange[];
  /** Words that would not be granted. */
  refusals: Status[];
  /** Words that would end, once `lanyard approve` lets them. */
  held: Status[];
  findings: Finding[];
  /** What could not be read, so that the plan says nothing of it. */
  unknown: { scope: string; message: string }[];
}

/** These only say that a change is coming, and the plan shows the change. */
const COMING: Reason[] = ["Planned", "ObserveMode", "AwaitingTrust", "Drift"];

const distinctBy = <T>(items: T[], idOf: (item: T) => string): T[] =>
  [...new Map(items.toReversed().map((item) => [idOf(item), item])).values()].reverse();

export async function plan({ [RUNTIME]: base }: Connection, progress?: (scope: string) => void): Promise<Plan> {
  const { runtime: stored, changes, statuses, findings } = collecting(base);
  // Listed afresh, so that the plan shows what accounts that are about to join will get.
  const current = base.config.organization
    ? await sweepOrganization(createPass(stored, organizationScope(stored)))
    : stored;
  const index = indexInMemory(current);
  const runtime = { ...current, index };
  const unknown: Plan["unknown"] = [];
  function sweepDry<T>(scope: string, sweep: (pass: Pass) => Promise<T>) {
    progress?.(scope);
    return sweep(createPass(runtime, scope)).catch(
      (error) => void unknown.push({ scope, message: verdictOf(error).message }),
    );
  }

  const listing = inParallel(enrolledAccounts(runtime), (account) =>
    sweepDry(accountScope(runtime, account), async (pass) => {
      await sweepAccount(pass);
      const roles = plannedRoles(runtime, account, changes);
      if (roles.length > 0) await index.saveAccount(account, roles, pass.now);
      return pass.requeue.added.flatMap(({ scope }) => (parseClusterArn(scope) ? scope : []));
    }),
  );
  // A known cluster is in the plan even if its account has left the file.
  const [listed, known] = await together([listing, reachableClusters(runtime)]);
  const clusters = new Set([...listed.flatMap((arns) => arns ?? []), ...known.map(({ arn }) => arn)]);
  const swept = await inParallel(clusters, (arn) =>
    sweepDry(arn, async (pass) => {
      const chunks = sweepCluster(pass);
      let chunk = await chunks.next();
      while (!chunk.done) chunk = await chunks.next();
      return chunk.value;
    }),
  );

  const [fleet, now] = [swept.flatMap((record) => record ?? []), runtime.now()];
  const refused = statuses.filter(({ state }) => state !== "granted");
  for (const { reason, scope, message } of [...refused.map((one) => ({ ...one, scope: one.cluster })), ...findings]) {
    if (isFailure(reason)) unknown.push({ scope, message });
  }
  const isShown = ({ reason }: { reason: Reason }) => !COMING.includes(reason) && !isFailure(reason);
  const withoutCluster = [...index.principals.values()].flatMap((one) => statusesWithoutCluster(one, fleet, now, now));
  return {
    changes: distinctBy(changes, ({ scope, kind, key, action }) => `${scope} ${kind} ${key} ${action}`).sort(
      (a, b) => a.scope.localeCompare(b.scope) || a.kind.localeCompare(b.kind) || a.key.localeCompare(b.key),
    ),
    refusals: [...refused.filter(isShown), ...withoutCluster],
    held: statuses.filter(({ reason }) => reason === "RemovalHeld"),
    findings: findings.filter(isShown),
    unknown: distinctBy(unknown, ({ scope, message }) => scope + message),
  };
}
