import { digest, isFailure, parsePrincipalKey, principalKeyOfArn, UserError } from "@lanyard/core";
import type { ClusterRule, Config } from "@lanyard/core/config";
import { type Claim, type EntrySpec, isLive } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import type { Finding, Status } from "@lanyard/core/requests";
import { accountRoleArn } from "@lanyard/deployment";
import { inParallel, together } from "@lanyard/engine/async";
import { describeCluster } from "@lanyard/engine/aws/eks";
import { pruneBindings } from "@lanyard/engine/cluster/bindings";
import { OWN_ENTRY } from "@lanyard/engine/cluster/reach";
import { explain } from "@lanyard/engine/errors";
import { converge } from "@lanyard/engine/pass/converge";
import type { Kind } from "@lanyard/engine/pass/kind";
import type { Pass } from "@lanyard/engine/pass/pass";
import { accountScope, enrolledAccounts, type Runtime } from "@lanyard/engine/runtime";
import { DEPLOYMENT, type DeploymentRecord, knownClusters } from "@lanyard/engine/state/fleet";
import { partitionOfRoles, TRUST_POLICY, type TrustRecord } from "@lanyard/engine/state/needs";
import { claimsOf, recordsIn } from "@lanyard/engine/state/records";
import { type Connection, RUNTIME } from "./connection.ts";
import { readCallerArn, withLease } from "./leased.ts";
import { type OwnershipResult, releaseAccess, releaseIam } from "./ownership.ts";
import { openActiveCluster } from "./resolve.ts";
import { readFleetStatus } from "./status.ts";
import { sweepAll } from "./sync.ts";

const liveClaims = async ({ table }: Runtime, scope: string): Promise<Claim[]> =>
  recordsIn(await table.list(scope, "claim#")).claims.filter(isLive);

const REMOVE_ONLY = {
  mode: "enforce",
  oidc: false,
  podIdentityAgent: false,
  discoverNodes: false,
  createServiceAccounts: false,
  upgradeAuthMode: false,
} as const;

/** Asks for nothing, and keeps how each cluster is reached. One where Lanyard owns nothing is left unmanaged. */
async function withEmptyConfig(runtime: Runtime): Promise<Runtime> {
  const fleet = await knownClusters(runtime);
  // Nothing is enforced in an account or region that has left the file, and Lanyard may still own something there.
  const regionsIn = (id: string) => [
    ...new Set(fleet.flatMap(({ account, region }) => (account === id ? region : []))),
  ];
  const rules = await inParallel(fleet, async (cluster): Promise<ClusterRule[]> => {
    if ((await liveClaims(runtime, cluster.arn)).length === 0) return [];
    const { name, account, region } = cluster;
    const reached = settingsFor(runtime.config, cluster) ?? { backend: "auto", kubernetesApi: true };
    return [{ ...reached, ...REMOVE_ONLY, match: { name, account, region } }];
  });
  const others = new Set([...enrolledAccounts(runtime), ...rules.flat().flatMap(({ match }) => match.account ?? [])]);
  others.delete(runtime.account);
  const config: Config = {
    ...runtime.config,
    regions: regionsIn(runtime.account),
    accounts: [...others].map((id) => ({ id, role: accountRoleArn(runtime, id), regions: regionsIn(id) })),
    clusters: rules.flat(),
    allow: [],
    grants: [],
    iam: { mode: "enforce", path: "/", policies: [], roles: [], users: [], groups: [], nodePools: [] },
    sweep: { ...runtime.config.sweep, maxRemovals: Number.MAX_SAFE_INTEGER },
  };
  return { ...runtime, config, configDigest: digest("uninstall") };
}

/** What a sweep that asked for nothing should have removed, with the cause as far as the findings give it. */
async function listUnrevoked(runtime: Runtime, scope: string, isDue: (claim: Claim, kept: Status[]) => boolean) {
  const { claims, statuses, findings } = recordsIn(await runtime.table.list(scope));
  const causes = [...findings.values()].filter(({ reason }) => isFailure(reason) || reason === "StillInUse");
  return claims
    .filter((claim) => isLive(claim) && isDue(claim, [...statuses.values()]))
    .map(({ kind, key, principal }) => {
      const names = [key, `${kind}/${key}`, principal?.arn];
      const cause =
        causes.find(({ resource }) => names.includes(resource)) ??
        causes.find(({ reason }) => reason !== "RevocationFailing" && reason !== "StillInUse");
      return { kind, key, why: cause?.message ?? "It could not be removed. See `lanyard status`." };
    });
}

function givesAccess({ subject, principal, grants }: Claim, statuses: Status[]): boolean {
  const keptForNodes =
    grants.some(({ word }) => word.kind === "node") &&
    statuses.some((status) => status.principal === principal?.arn && status.reason === "KeptForNodes");
  return parsePrincipalKey(subject) !== undefined && !keptForNodes;
}

/** What the sweep leaves because access still needed it then, or because a cluster's tag asks for it. */
async function removeShared(pass: Pass): Promise<void> {
  const site = await openActiveCluster(pass);
  const { provider, configMap, addon, secret } = site.kinds;
  const claims = await liveClaims(pass.runtime, pass.scope);
  await pruneBindings(site);
  for (const kind of [provider, configMap, addon, secret] as Kind<unknown>[]) {
    await converge(pass, kind, { desired: [], claims: claimsOf(claims, kind.name), enforce: true });
  }
  const failure = pass.raised.find(({ reason }) => isFailure(reason));
  if (failure) throw new UserError(failure.message);
}

async function removeOwnEntry(pass: Pass): Promise<void> {
  const claims = claimsOf<EntrySpec>(await pass.claims(OWN_ENTRY), OWN_ENTRY);
  const { kinds } = await openActiveCluster(pass);
  const [outcome] = await converge(pass, kinds.ownEntry, { desired: [], claims, enforce: true });
  if (outcome?.verdict) throw new UserError(outcome.verdict.message);
}

async function uninstallFromCluster(runtime: Runtime, arn: string, revoke: boolean): Promise<OwnershipResult> {
  if ((await liveClaims(runtime, arn)).length === 0 || !(await describeCluster(runtime.aws, arn)))
    return { done: [], refused: [] };
  if (revoke) {
    // It stays Lanyard's, so that running this again can finish the job. Released, it would stay for good.
    const refused = await listUnrevoked(runtime, arn, givesAccess);
    if (refused.length > 0) return { done: [], refused };
    await withLease(runtime, arn, removeShared);
  }
  const released = await releaseAccess(runtime, arn, []);
  if (released.refused.length === 0) await withLease(runtime, arn, removeOwnEntry);
  return released;
}

async function uninstallFromIam(runtime: Runtime, revoke: boolean): Promise<OwnershipResult> {
  if (!revoke) return releaseIam(runtime, []);
  return { done: [], refused: await listUnrevoked(runtime, accountScope(runtime, runtime.account), () => true) };
}

/** A deleted cluster has no claims left to show that a role still trusts its pods. */
async function listRemainingTrust(runtime: Runtime, account: string): Promise<OwnershipResult> {
  const roles = partitionOfRoles(runtime, account);
  const serves = (claim: Claim) =>
    claimsOf<TrustRecord>([claim], TRUST_POLICY).some(({ spec }) => spec.needs.length > 0);
  return { done: [], refused: await listUnrevoked(runtime, roles, serves) };
}

/** Under the deployed file's digest, whatever file the command was given: any other would start them again. */
async function stopFunctions({ table, configDigest, configText, now }: Runtime): Promise<void> {
  const deployed = (await table.get<DeploymentRecord>(DEPLOYMENT))?.data ?? { configDigest, configText, at: now() };
  await table.put({ ...DEPLOYMENT, data: { ...deployed, uninstalled: true } });
}

export interface Risks {
  /** What bears the mark and has no claim. Neither way of leaving would touch it. */
  unclaimed: Finding[];
  /** Granted access that would outlast what was meant, if it were handed over. */
  dueToEnd: Status[];
  /** The caller's own access, without which it could not finish revoking in Kubernetes. */
  heldByCaller: Status[];
}

export async function findUninstallRisks({ [RUNTIME]: runtime }: Connection): Promise<Risks> {
  const [{ requests, findings }, arn] = await together([readFleetStatus(runtime), readCallerArn(runtime)]);
  const caller = principalKeyOfArn(arn);
  const granted = requests.filter(({ state }) => state === "granted");
  return {
    unclaimed: findings.filter(({ reason }) => reason === "Unclaimed"),
    dueToEnd: granted.filter(({ reason, until }) => until !== undefined || reason.startsWith("Removal")),
    heldByCaller: granted.filter(
      ({ kind, principal }) => caller && kind === "access" && principalKeyOfArn(principal) === caller,
    ),
  };
}

/**
 * Stops the functions, and then ends Lanyard's ownership of everything. With `revoke` it first removes all that it
 * safely can. Whatever is still in use, such as a mapping that nodes need, is released instead.
 */
export async function uninstall(connection: Connection, revoke: boolean, progress: (scope: string) => void) {
  const { [RUNTIME]: runtime, wait } = connection;
  await stopFunctions(runtime);
  const leaving = revoke ? await withEmptyConfig(runtime) : runtime;
  if (revoke) await sweepAll(leaving, { progress, wait });

  const orRefused = (kind: string, key: string, work: Promise<OwnershipResult>) =>
    work.catch((error): OwnershipResult => ({ done: [], refused: [{ kind, key, why: explain(error).message }] }));
  const results: OwnershipResult[] = [];
  // In turn: clusters share roles, whose trust policies each of them rewrites.
  for (const { arn } of (await knownClusters(runtime)).filter(({ ready }) => ready)) {
    results.push(await orRefused("cluster", arn, uninstallFromCluster(leaving, arn, revoke)));
  }
  results.push(await orRefused("account", runtime.account, uninstallFromIam(leaving, revoke)));
  if (revoke) results.push(...(await inParallel(enrolledAccounts(leaving), (id) => listRemainingTrust(leaving, id))));
  return { done: results.flatMap(({ done }) => done), refused: results.flatMap(({ refused }) => refused) };
}
