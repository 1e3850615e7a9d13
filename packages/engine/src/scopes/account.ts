import { parseArn, parsePrincipalKey, principalKeyOf } from "@lanyard/core";
import { isLive } from "@lanyard/core/plan";
import { watchedRegions } from "@lanyard/core/policy";
import { readPrincipalTags } from "@lanyard/core/requests";
import { reportOpenTrust, reportOrphanProviders, surveyTrust } from "../account/checks.ts";
import { hintsFor, leadsOf, reindex, trustHints } from "../account/notice.ts";
import { inParallel, together } from "../async.ts";
import { listClusters } from "../aws/eks.ts";
import { type AccountDetails, principalsIn, readAccount } from "../aws/iam.ts";
import { DECLARED } from "../declared/made.ts";
import { reconcileDeclared } from "../declared/reconcile.ts";
import { explain } from "../errors.ts";
import { retryAfter } from "../pass/outcome.ts";
import type { Pass } from "../pass/pass.ts";
import { clusterScope, enrolledAccounts } from "../runtime.ts";
import { indexAccount, indexedAs, indexedIn, indexPrincipal } from "../state/directory.ts";
import { knownClusters, sweepTimes, sweptKey } from "../state/fleet.ts";
import { type Job, SETTLE_TIME, SWEEP, wake } from "../state/jobs.ts";
import { TRUST } from "../state/needs.ts";
import type { Scope } from "./scope.ts";

const BATCH = 100;
/** The subjects of the sweep's findings. */
const [REACH, ROLES, PROVIDERS] = ["reach", "roles", "providers"];

const accountOf = ({ scope }: Pass) => parseArn(scope)?.account ?? "";

/** IAM is declared only in the account that Lanyard runs in. */
export async function hasDeclared(pass: Pass): Promise<boolean> {
  const { config, account } = pass.runtime;
  return accountOf(pass) === account && (config.iam !== undefined || (await pass.claims(DECLARED)).some(isLive));
}

async function keepDeclared(pass: Pass, before: AccountDetails) {
  const changed = new Set(await reconcileDeclared(pass, before));
  if (changed.size === 0) return;
  const [{ runtime }, account] = [pass, accountOf(pass)];
  // No event tells of Lanyard's own calls. One more list costs less than a read of each.
  const readAt = runtime.now();
  const [details, items] = await together([readAccount(pass.aws.iam(account), false), indexedIn(runtime, account)]);
  const fleet = await knownClusters(runtime);
  const found = new Map(principalsIn(details).map((principal) => [principalKeyOf(principal), principal]));
  const indexed = new Map(items.map(({ sk, data }) => [sk, data]));
  await inParallel(changed, async (subject) => {
    const principal = found.get(subject) ?? null;
    const leads = leadsOf(indexed.get(subject));
    const hints = hintsFor(runtime, { subject, leads }, principal, fleet);
    pass.hints.push(...hints);
    // A new role is whole once it is listed, since its tags are made with it.
    const isNewRole = principal?.type === "role" && !indexed.get(subject);
    // Nothing waits on one that asks for nothing, so the next sweep can index it.
    if (isNewRole && hints.length + readPrincipalTags(principal.tags).length === 0) return;
    await indexPrincipal(runtime, subject, principal, readAt);
    // The list, and the clusters' own reads, may come before IAM shows the write.
    pass.wake({ name: subject, also: leads, at: readAt + SETTLE_TIME });
  });
}

async function secondLook(pass: Pass, jobs: Job[]) {
  const { runtime } = pass;
  const looked = await inParallel(jobs, async ({ name: subject, also = [], actor }) => {
    try {
      const before = (await indexedAs(runtime, subject))?.data;
      const leads = [...also, ...leadsOf(before)];
      return [{ notice: { subject, leads, actor, before }, principal: await reindex(runtime, subject) }];
    } catch (error) {
      retryAfter(pass, subject, explain(error));
      return [];
    }
  });
  const fleet = await knownClusters(runtime);
  for (const { notice, principal } of looked.flat()) {
    pass.hints.push(...hintsFor(runtime, notice, principal, fleet), ...(await trustHints(runtime, notice.subject)));
  }
}

/** One part's failure is reported, and holds up no other. */
async function part<T>(pass: Pass, what: string, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    const problem = explain(error);
    pass.find(REACH, `${pass.scope} ${what}`, problem);
    // A region waits for the next sweep. Its known clusters are swept all the same.
    if (what === "IAM") retryAfter(pass, SWEEP, problem);
    return undefined;
  }
}

async function sweepIam(pass: Pass, account: string) {
  const readAt = pass.runtime.now();
  const declared = await hasDeclared(pass);
  const details = await readAccount(pass.aws.iam(account), declared);
  const principals = principalsIn(details);
  await indexAccount(pass.runtime, account, principals, readAt);
  for (const { scope } of await surveyTrust(pass, account, principals))
    pass.wake({ scope, name: TRUST, lane: "sweep" });
  pass.cover(ROLES);
  reportOpenTrust(pass, ROLES, principals);
  if (declared) await keepDeclared(pass, details);
  return true;
}

export const account: Scope = {
  async visit(pass, jobs) {
    const principals = jobs.filter(({ name }) => parsePrincipalKey(name)).slice(0, BATCH);
    const others = jobs.filter(({ name }) => !parsePrincipalKey(name));
    if (principals.length > 0) await secondLook(pass, principals);
    if (others.length > 0 && (await hasDeclared(pass))) {
      await keepDeclared(pass, await readAccount(pass.aws.iam(accountOf(pass)), true));
    }
    return [...principals, ...others];
  },

  async *sweep(pass) {
    const { runtime } = pass;
    const account = accountOf(pass);
    pass.cover(REACH);
    if (!enrolledAccounts(runtime).includes(account)) return;
    pass.alarm(SWEEP, pass.now + runtime.config.sweep.every);
    const readIam = await part(pass, "IAM", () => sweepIam(pass, account));

    const fleet = await knownClusters(runtime);
    const known = new Set(fleet.flatMap((cluster) => (cluster.account === account ? cluster.arn : [])));
    // While IAM is being retried, clusters keep their usual pace.
    const swept = readIam ? undefined : await sweepTimes(runtime);
    const isDue = (scope: string) => pass.now - (swept?.get(scope) ?? 0) >= runtime.config.sweep.every;
    const startSweeps = (scopes: string[]) =>
      wake(
        runtime,
        scopes.filter(isDue).map((scope) => ({ scope, name: SWEEP, lane: "sweep" })),
      );
    // At once rather than at the commit, so that a region which does not answer keeps no other waiting.
    await startSweeps([...known]);
    const found = await inParallel(watchedRegions(runtime.config, account, runtime.region), (region) =>
      part(pass, region, async () => {
        const names = await listClusters(pass.aws.eks({ account, region }));
        const fresh = names
          .map((name) => clusterScope(runtime, account, region, name))
          .filter((arn) => !known.has(arn));
        await startSweeps(fresh);
        return fresh.length;
      }),
    );

    if (!readIam || found.includes(undefined)) return;
    // A provider is an orphan only if every cluster has had its issuer read.
    if (found.every((count) => count === 0)) {
      await part(pass, "providers", () => reportOrphanProviders(pass, PROVIDERS, account, fleet));
    }
    await pass.put({ ...sweptKey(pass.scope), data: pass.now });
  },
};
