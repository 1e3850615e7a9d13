/** An account's sweep: it reads all of IAM once, and starts the sweep of each of its clusters. */

import { type Principal, parsePrincipalKey, principalKeyOf } from "@lanyard/core";
import { statementsOf } from "@lanyard/core/documents";
import { MARK_KEY } from "@lanyard/core/plan";
import { enrolledAccounts, regionsIn } from "../accounts.ts";
import { inParallel, together } from "../async.ts";
import { listClusters } from "../aws/eks.ts";
import { principalsIn, readAccount } from "../aws/iam.ts";
import { runCheck } from "../converge/check.ts";
import { commit } from "../converge/commit.ts";
import { createPass, inOrderUnlessDry, type Pass } from "../converge/pass.ts";
import { verdictOf } from "../errors.ts";
import { ownTrust } from "../role/desired-trust.ts";
import { reconcileTrust } from "../role/reconcile.ts";
import { principalIndex } from "../runtime.ts";
import { accountOfScope, clusterScope, roleScopeOf, rolesScope } from "../scopes.ts";
import { knownClusters, saveSweepTime, sweepTimes } from "../state/fleet.ts";
import { readScopeRecords } from "../state/items.ts";
import { SWEEP, TRUST } from "../state/jobs.ts";
import { ACCOUNT_CHECKS, reportOrphanProviders } from "./checks.ts";
import { sweepNamespaceIam } from "./namespaces/reconcile.ts";
import { sweepPodRoles } from "./pod-roles/reconcile.ts";
import { hasDeclared, reconcileAndIndexDeclared } from "./reconcile.ts";

/** What findings about failed reads are filed under. */
const UNREAD = "reach";

export async function sweepAccount(pass: Pass): Promise<void> {
  const { runtime, scope, findings } = pass;
  findings.reset(UNREAD);
  if (!enrolledAccounts(runtime).includes(accountOfScope(scope))) return;
  pass.requeue.at(SWEEP, pass.now + runtime.config.sweep.every);

  const readingIam = orReport(pass, "IAM", () => sweepIam(pass));
  // Clusters are swept from the index, so they wait for it. A dry pass only lists them, and need not wait.
  const [readIam, clusters] = await together([
    readingIam,
    (pass.dry ? Promise.resolve(true) : readingIam).then((isIndexed) => startClusterSweeps(pass, isIndexed)),
  ]);
  if (!readIam || !clusters.areListed || pass.dry) return;
  // A provider is an orphan only if every cluster has had its issuer read.
  if (clusters.areKnown) await orReport(pass, "providers", () => reportOrphanProviders(pass, clusters.fleet));
  await saveSweepTime(pass.records, scope, pass.now);
}

async function sweepIam(pass: Pass) {
  const { runtime, scope } = pass;
  const [account, readAt] = [accountOfScope(scope), runtime.now()];
  const declared = await hasDeclared(pass);
  const details = await readAccount(pass.aws.iam(account), declared);
  const principals = principalsIn(details);
  await principalIndex(runtime).saveAccount(account, principals, readAt);
  await inOrderUnlessDry(pass, [
    () => queueOutdatedRoles(pass, principals),
    () =>
      pass.dry ||
      inParallel(ACCOUNT_CHECKS, (check) =>
        runCheck(pass, check, { ...runtime, swept: account, principals, roles: details.roles }),
      ),
    () => sweepPodRoles(pass, details),
    () => sweepNamespaceIam(pass),
    () => declared && reconcileAndIndexDeclared(pass, details),
  ]);
  return true;
}

/** A dry pass for every role in whose trust Lanyard has a say. Those that would do something get a job. */
async function queueOutdatedRoles({ runtime, scope, requeue }: Pass, principals: Principal[]) {
  const records = await readScopeRecords(runtime, rolesScope(runtime, accountOfScope(scope)));
  const roles = new Map(principals.filter(({ type }) => type === "role").map((role) => [principalKeyOf(role), role]));
  const isMarked = (role: Principal) => role.tags[MARK_KEY] || statementsOf(ownTrust(runtime, role)).length > 0;
  const marked = [...roles.values()].filter(isMarked).map(principalKeyOf);
  await inParallel([...new Set([...records.keys(), ...marked])].filter(parsePrincipalKey), async (principalKey) => {
    const dry = createPass(runtime, roleScopeOf(runtime, principalKey));
    dry.records.preload(records);
    await reconcileTrust(dry, principalKey, roles.get(principalKey) ?? "missing");
    await commit(dry);
    if (dry.records.outdated.size > 0) requeue.add({ scope: dry.scope, name: TRUST, lane: "sweep" });
  });
}

async function startClusterSweeps(pass: Pass, isIndexed: boolean | undefined) {
  const { runtime, scope, aws, now } = pass;
  const account = accountOfScope(scope);
  const fleet = await knownClusters(runtime);
  const known = new Set(fleet.flatMap((cluster) => (cluster.account === account ? cluster.arn : [])));
  // While IAM is being retried, clusters keep their usual pace.
  const swept = isIndexed ? undefined : await sweepTimes(runtime);
  const isDue = (arn: string) => now - (swept?.get(arn) ?? 0) >= runtime.config.sweep.every;
  // At once rather than at the commit, so that a region which does not answer keeps no other waiting.
  const start = (arns: string[]) =>
    pass.requeue.addNow(...arns.filter(isDue).map((arn) => ({ scope: arn, name: SWEEP, lane: "sweep" as const })));

  await start([...known]);
  const newCounts = await inParallel(regionsIn(runtime, account), (region) =>
    orReport(pass, region, async () => {
      const names = await listClusters(aws.eks({ account, region }));
      const unknown = names
        .map((name) => clusterScope(runtime, account, region, name))
        .filter((arn) => !known.has(arn));
      await start(unknown);
      return unknown.length;
    }),
  );
  return { fleet, areListed: !newCounts.includes(undefined), areKnown: newCounts.every((count) => count === 0) };
}

/** One part's failure is reported, and holds up no other. */
async function orReport<T>({ scope, findings, requeue }: Pass, part: string, work: () => Promise<T>) {
  try {
    return await work();
  } catch (error) {
    const problem = verdictOf(error);
    findings.raise(UNREAD, `${scope} ${part}`, problem);
    // A region waits for the next sweep. Its known clusters are swept all the same.
    if (part === "IAM") requeue.retryAfter(SWEEP, problem);
    return undefined;
  }
}
