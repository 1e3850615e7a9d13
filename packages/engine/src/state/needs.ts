/** How clusters and a role's scope talk: clusters file needs, and the role's claim says what came of them. */

import { conflict, type Principal, parsePrincipalKey, type Verdict } from "@lanyard/core";
import { ownPart, statementsOf } from "@lanyard/core/documents";
import { type Claim, isLive, type Mark, sidPrefix, type TrustRequest } from "@lanyard/core/plan";
import { type Pass, partitionOfScope } from "../pass/pass.ts";
import { type Runtime, roleScope } from "../runtime.ts";
import { SETTLE_TIME } from "./jobs.ts";
import { claimKey } from "./records.ts";
import type { Key } from "./table.ts";

export interface FiledNeed extends TrustRequest {
  /** Its `principalId` says which role of this name was meant. */
  mark: Mark;
}

export interface TrustRecord {
  /** Every need that the policy may be serving, as `describeNeed` gives it. */
  needs: string[];
  /** Those that do not fit, and why. */
  refused: Record<string, string>;
  /** Digests of Lanyard's statements, and of the declared trust. */
  own: string;
  base?: string;
  writtenAt?: number;
  /** Why IAM refused the last write. */
  failure?: Verdict;
}

/** When every read should show the last write. */
export const settlesAt = (record: TrustRecord | undefined): number => (record?.writtenAt ?? 0) + SETTLE_TIME;

export const TRUST_POLICY = "trust-policy";
/** The role scope's one job. */
export const TRUST = "trust";

/** Where the records of all an account's roles are. */
export const partitionOfRoles = (runtime: Runtime, account: string): string =>
  partitionOfScope(roleScope(runtime, account, "any"));

export function scopeOfRole(runtime: Runtime, subject: string): string {
  const { account = "", name = "" } = parsePrincipalKey(subject) ?? {};
  return roleScope(runtime, account, name);
}

const partitionFor = (runtime: Runtime, subject: string) => partitionOfScope(scopeOfRole(runtime, subject));

export const needKey = (runtime: Runtime, subject: string, cluster: string, key: string): Key => ({
  pk: partitionFor(runtime, subject),
  sk: `need#${cluster}#${key}`,
});

export async function trustClaimOf(runtime: Runtime, subject: string): Promise<Claim<TrustRecord> | undefined> {
  const key = { pk: partitionFor(runtime, subject), sk: claimKey(TRUST_POLICY, subject) };
  return (await runtime.table.get<Claim<TrustRecord>>(key))?.data;
}

export const trustRecordOf = async (runtime: Runtime, subject: string): Promise<TrustRecord | undefined> =>
  (await trustClaimOf(runtime, subject))?.spec;

/** Statements of Lanyard's that the table does not know keep it from writing the policy at all. */
export function unclaimedTrust({ deployment }: Runtime, { trust }: Principal, claim: Claim | undefined) {
  const own = statementsOf(ownPart(trust, sidPrefix(deployment)));
  if (claim || !own.some(({ Effect }) => Effect === "Allow")) return undefined;
  return conflict(
    "Unclaimed",
    "The trust policy has Lanyard's statements, but there is no claim for them. If they were copied from another role, take them out.",
  );
}

/** Whoever has a key in the pass's scope, with what the pass has done to it. */
export async function liveClaim(pass: Pass, kind: string, key: string): Promise<Claim | undefined> {
  const claim =
    pass.latest(kind, key) ??
    (await pass.runtime.table.get<Claim>({ pk: pass.partition, sk: claimKey(kind, key) }))?.data;
  return claim && isLive(claim) ? claim : undefined;
}
