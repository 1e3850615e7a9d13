/** What Lanyard has made, and could no longer take away if this file were deployed. */

import { shell } from "@lanyard/core";
import { loadConfig } from "@lanyard/core/config";
import { type Claim, claimsOfKind, isLive } from "@lanyard/core/plan";
import { mayEndTrustIn } from "@lanyard/deployment";
import {
  accountScope,
  DECLARED,
  enrolledAccounts,
  inParallel,
  knownClusters,
  mergeRecords,
  type Runtime,
  readDeployment,
  readScopeRecords,
  roleScopeOf,
  TRUST_POLICY,
  type TrustRecord,
  withStoredConfig,
} from "@lanyard/engine";
import { type Connection, RUNTIME } from "./connection.ts";

export interface Stranded {
  kind: string;
  key: string;
  scope: string;
  /** What to do before deploying. */
  first: string;
}

/** With an organization, the functions may assume their role in any account. */
const canReach = (runtime: Runtime, account: string) =>
  runtime.config.organization !== undefined || enrolledAccounts(runtime).includes(account);

async function liveClaimsIn(runtime: Runtime, scope: string): Promise<Claim[]> {
  return mergeRecords((await readScopeRecords(runtime, scope, "claim")).values()).claims.filter(isLive);
}

async function strandedTrust(before: Runtime, after: Runtime): Promise<Stranded[]> {
  const found = await inParallel(enrolledAccounts(before), async (account) => {
    const couldEnd = mayEndTrustIn(before, account);
    const canEnd = canReach(after, account) ? mayEndTrustIn(after, account) : () => false;
    // The claims of an account's roles are kept together, so any role's scope gives them all.
    const claims = await liveClaimsIn(before, roleScopeOf(before, `${account}:role/any`));
    return claimsOfKind<TrustRecord>(claims, TRUST_POLICY).flatMap(({ kind, spec, principal }) => {
      if (!principal || spec.needs.length === 0 || canEnd(principal.arn) || !couldEnd(principal.arn)) return [];
      const revoke = shell`lanyard revoke ${principal.arn} --everywhere --wait`;
      const first = `Keep its rule or grant with \`clusters\` that match nothing, or run \`${revoke}\`.`;
      return { kind, key: principal.arn, scope: accountScope(before, account), first };
    });
  });
  return found.flat();
}

async function strandedIam(before: Runtime, { config: { iam } }: Runtime): Promise<Stranded[]> {
  if (!before.config.iam) return [];
  const scope = accountScope(before, before.account);
  const first = "Keep the iam section and its path with nothing declared in it, or run `lanyard release --iam`.";
  return (await liveClaimsIn(before, scope)).flatMap(({ job, kind, key, spec }) => {
    const { path } = spec as { path?: string };
    return job === DECLARED && (!iam || (path && !path.startsWith(iam.path))) ? { kind, key, scope, first } : [];
  });
}

async function strandedAccess(before: Runtime, after: Runtime): Promise<Stranded[]> {
  const leaving = enrolledAccounts(before).filter((account) => !canReach(after, account));
  const clusters = (await knownClusters(before)).filter(({ account }) => leaving.includes(account));
  const found = await inParallel(clusters, async ({ arn: scope }) => {
    const first = `Keep the account until its tags and grants are gone, or run \`${shell`lanyard release ${scope}`}\`.`;
    const claims = await liveClaimsIn(before, scope);
    return claims.flatMap(({ kind, key, grants }) => (grants.length > 0 ? { kind, key, scope, first } : []));
  });
  return found.flat();
}

/** Reads only the table. With nothing deployed there is nothing to lose: `sync` has its caller's permissions. */
export async function findStranded({ [RUNTIME]: after }: Connection): Promise<Stranded[]> {
  const deployed = await readDeployment(after);
  if (!deployed || deployed.uninstalled || deployed.configDigest === after.configDigest) return [];
  const { config, digest: configDigest } = loadConfig(deployed.configText, "the deployed lanyard.yaml");
  const before = await withStoredConfig({ ...after, config, configDigest, organization: undefined });
  const found = await inParallel([strandedTrust, strandedIam, strandedAccess], (find) => find(before, after));
  return found.flat();
}
