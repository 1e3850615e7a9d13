/** Rebuilds lost claims from the marks. It writes nothing but the table. */

import { type Principal, principalKeyOf } from "@lanyard/core";
import { sectionOfPath } from "@lanyard/core/config";
import type { Claim } from "@lanyard/core/plan";
import {
  accountScope,
  clusterScope,
  enrolledAccounts,
  hasUnclaimedTrust,
  inParallel,
  listClusters,
  type Pass,
  principalsIn,
  readAccount,
  recoverCluster,
  recoverDeclared,
  recoverPodRoles,
  recoverTrust,
  roleScopeOf,
  runCommandPass,
  verdictOf,
  watchedPlaces,
} from "@lanyard/engine";
import { type Connection, RUNTIME } from "./connection.ts";
import { createTable, refuseOtherConfig } from "./sync.ts";

export interface Recovery {
  claims: { scope: string; kind: string; key: string }[];
  failures: { scope: string; message: string }[];
}

export async function recover({ [RUNTIME]: runtime }: Connection): Promise<Recovery> {
  await createTable(runtime);
  await refuseOtherConfig(runtime);
  const { claims, failures }: Recovery = { claims: [], failures: [] };
  const orFailure = <T>(scope: string, work: Promise<T>) =>
    work.catch((error) => void failures.push({ scope, message: verdictOf(error).message }));
  const claimIn = (scope: string, work: (pass: Pass) => AsyncIterable<Claim>) =>
    orFailure(
      scope,
      runCommandPass(runtime, scope, async (pass) => {
        for await (const { kind, key } of work(pass)) claims.push({ scope, kind, key });
      }),
    );

  const principals = new Map<string, Principal>();
  const accounts: string[] = [];
  await inParallel(enrolledAccounts(runtime), async (account) => {
    const details = await orFailure(accountScope(runtime, account), readAccount(runtime.aws.iam(account), false));
    if (!details) return;
    accounts.push(account);
    for (const principal of principalsIn(details)) principals.set(principalKeyOf(principal), principal);
  });
  await inParallel(watchedPlaces(runtime), async ({ account, region }) => {
    const names = await orFailure(accountScope(runtime, account), listClusters(runtime.aws.eks({ account, region })));
    for (const name of names ?? []) {
      await claimIn(clusterScope(runtime, account, region, name), (pass) => recoverCluster(pass, principals, accounts));
    }
  });
  const withPodRoles = new Set(
    [...principals.values()].flatMap(({ account, path }) => (sectionOfPath(path) ? account : [])),
  );
  const allRead = failures.length === 0;
  await claimIn(accountScope(runtime, runtime.account), recoverDeclared);
  await inParallel(withPodRoles, (account) => claimIn(accountScope(runtime, account), recoverPodRoles));
  await inParallel(principals, async ([principalKey, role]) => {
    if (!(await hasUnclaimedTrust(runtime, role))) return;
    await claimIn(roleScopeOf(runtime, principalKey), (pass) => recoverTrust(pass, role, allRead));
  });
  return { claims, failures };
}
