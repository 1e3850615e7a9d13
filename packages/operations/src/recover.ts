/** Rebuilds lost claims from the marks. It writes nothing but the table. */

import { type Principal, parseClusterArn, principalKeyOf, UserError } from "@lanyard/core";
import {
  admitsMore,
  conditionsIn,
  listOf,
  type PolicyDocument,
  policyOf,
  statementsFor,
  statementsOf,
} from "@lanyard/core/documents";
import type { Claim } from "@lanyard/core/plan";
import { inParallel } from "@lanyard/engine/async";
import { listClusters } from "@lanyard/engine/aws/eks";
import { principalsIn, readAccount } from "@lanyard/engine/aws/iam";
import { Estate } from "@lanyard/engine/declared/estate";
import { DECLARED } from "@lanyard/engine/declared/made";
import { declaredKinds } from "@lanyard/engine/declared/reconcile";
import { explain } from "@lanyard/engine/errors";
import { reclaim } from "@lanyard/engine/pass/handover";
import type { Kind } from "@lanyard/engine/pass/kind";
import type { Pass } from "@lanyard/engine/pass/pass";
import {
  accountScope,
  clusterScope,
  enrolledAccounts,
  isWatched,
  type Runtime,
  watchedPlaces,
} from "@lanyard/engine/runtime";
import { type FiledNeed, scopeOfRole, TRUST_POLICY, trustRecordOf } from "@lanyard/engine/state/needs";
import { itemsUnder } from "@lanyard/engine/state/records";
import { type Connection, RUNTIME } from "./connection.ts";
import { withLease } from "./leased.ts";
import { ownTrust, type Principals, recoverCluster } from "./recover-cluster.ts";
import { createTable, refuseOtherConfig } from "./sync.ts";

export interface Recovery {
  claims: { scope: string; kind: string; key: string }[];
  failures: { scope: string; message: string }[];
}

async function* recoverDeclared(pass: Pass): AsyncGenerator<Claim> {
  const { config, account } = pass.runtime;
  const estate = new Estate(pass, await readAccount(pass.aws.iam(account), true));
  const { group, ...marked } = declaredKinds(estate);
  for (const kind of Object.values(marked) as Kind<unknown>[]) {
    yield* await reclaim(pass, kind, (await kind.keys?.()) ?? [], () => ({ subject: DECLARED, grants: [] }));
  }
  // A group has no tags. One with a declared name, at the declared path, is taken to be the one that was made.
  for (const key of config.iam?.groups.map(({ name }) => name.toLowerCase()) ?? []) {
    const found = estate.groups.get(key);
    const observed = await group.read(key, {});
    if (observed.state !== "present" || observed.mark || found?.Path !== config.iam?.path) continue;
    const claim = { kind: group.name, key, subject: DECLARED, grants: [], spec: observed.spec, applied: observed.spec };
    await pass.saveClaim(claim);
    await estate.remember(group.name, key, { id: found?.GroupId });
    yield claim;
  }
}

/** The first cluster or issuer that the statements name and the file does not watch. An issuer tells only its region. */
function findUnwatchedCluster(runtime: Runtime, own: PolicyDocument): string | undefined {
  const conditions = conditionsIn(own);
  const issuers = conditions.flatMap(([key]) => (key.endsWith(":sub") ? key.slice(0, -":sub".length) : []));
  const isUnwatched = (value: string) => {
    const cluster = parseClusterArn(value);
    return cluster && !isWatched(runtime, cluster);
  };
  return (
    conditions.flatMap(([, values]) => listOf(values).map(String)).find(isUnwatched) ??
    issuers.find((issuer) => !watchedPlaces(runtime).some(({ region }) => issuer.includes(`.${region}.`)))
  );
}

/** The claim lets the role's scope drop each statement that no cluster needs, so it waits for any cluster unread. */
async function* recoverRole(pass: Pass, role: Principal, allRead: boolean): AsyncGenerator<Claim> {
  const subject = principalKeyOf(role);
  const needs = itemsUnder<FiledNeed>((await pass.stored(subject)).items, "need#").map(({ data }) => data.need);
  const own = ownTrust(pass.runtime, role);
  if (admitsMore(own, policyOf(statementsFor(needs)))) {
    if (!allRead) return;
    const unwatched = findUnwatchedCluster(pass.runtime, own);
    if (unwatched) {
      throw new UserError(
        `It trusts pods of ${unwatched}, where lanyard.yaml does not look. ` +
          "Add that account or region to the file, or take the statement out of the trust policy.",
      );
    }
  }
  const spec = { needs: [], refused: {}, own: "" };
  const principal = { arn: role.arn, id: role.id };
  const claim = { kind: TRUST_POLICY, key: subject, subject, principal, grants: [], spec };
  await pass.saveClaim(claim);
  yield claim;
}

export async function recoverClaims({ [RUNTIME]: runtime }: Connection): Promise<Recovery> {
  await createTable(runtime);
  await refuseOtherConfig(runtime);
  const { claims, failures }: Recovery = { claims: [], failures: [] };
  const noting = <T>(scope: string, work: Promise<T>) =>
    work.catch((error) => void failures.push({ scope, message: explain(error).message }));
  const claimIn = (scope: string, work: (pass: Pass) => AsyncIterable<Claim>) =>
    noting(
      scope,
      withLease(runtime, scope, async (pass) => {
        for await (const { kind, key } of work(pass)) claims.push({ scope, kind, key });
      }),
    );

  const principals: Principals = new Map();
  const accounts: string[] = [];
  await inParallel(enrolledAccounts(runtime), async (account) => {
    const details = await noting(accountScope(runtime, account), readAccount(runtime.aws.iam(account), false));
    if (!details) return;
    accounts.push(account);
    for (const principal of principalsIn(details)) principals.set(principalKeyOf(principal), principal);
  });
  await inParallel(watchedPlaces(runtime), async ({ account, region }) => {
    const names = await noting(accountScope(runtime, account), listClusters(runtime.aws.eks({ account, region })));
    for (const name of names ?? []) {
      await claimIn(clusterScope(runtime, account, region, name), (pass) => recoverCluster(pass, principals, accounts));
    }
  });
  const allRead = failures.length === 0;
  await claimIn(accountScope(runtime, runtime.account), recoverDeclared);
  await inParallel(principals, async ([subject, role]) => {
    if (statementsOf(ownTrust(runtime, role)).length === 0 || (await trustRecordOf(runtime, subject))) return;
    await claimIn(scopeOfRole(runtime, subject), (pass) => recoverRole(pass, role, allRead));
  });
  return { claims, failures };
}
