/** Principals as IAM has them now, for commands that cannot rest on what the last sweep saw. */

import { type Principal, principalKeyOf, principalKeyOfArn } from "@lanyard/core";
import type { Lookup } from "@lanyard/core/policy";
import { enrolledAccounts, inParallel, principalsIn, type Runtime, readAccount, readPrincipal } from "@lanyard/engine";

export type LookUpArn = (arn: string) => Lookup;

/** Up to this many are read one by one, which is quicker than listing a large account. */
const FEW = 20;

export async function listPrincipals(runtime: Runtime, accounts = enrolledAccounts(runtime)): Promise<Principal[]> {
  return (await inParallel(accounts, async (id) => principalsIn(await readAccount(runtime.aws.iam(id), false)))).flat();
}

/** Only an enrolled account can say that a principal is gone. */
export async function lookUpArns(runtime: Runtime, arns: string[]): Promise<LookUpArn> {
  const keyOf = (arn: string) => principalKeyOfArn(arn.toLowerCase()) ?? "";
  const isIn = (account: string, key: string) => key.startsWith(`${account}:`);
  const keys = [...new Set(arns.map(keyOf))].filter((key) => enrolledAccounts(runtime).some((id) => isIn(id, key)));
  const found = new Map<string, Lookup>(keys.map((key) => [key, "missing"]));
  if (keys.length <= FEW) {
    await inParallel(keys, async (key) => found.set(key, await readPrincipal(runtime, key)));
  } else {
    const accounts = enrolledAccounts(runtime).filter((id) => keys.some((key) => isIn(id, key)));
    for (const principal of await listPrincipals(runtime, accounts)) found.set(principalKeyOf(principal), principal);
  }
  return (arn) => found.get(keyOf(arn)) ?? "unenrolled";
}
