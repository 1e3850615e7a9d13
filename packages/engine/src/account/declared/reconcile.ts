/** Keeps the `iam` section: made in dependency order, and removed in the reverse. */

import { sameData } from "@lanyard/core";
import {
  asPlaced,
  type DeclaredIam,
  declaredRoles,
  madeBy,
  managedPools,
  type Named,
  nameInIam,
  type Permissions,
  type Placed,
  type Placements,
  placementKey,
  poolName,
  SECTIONS,
} from "@lanyard/core/config";
import { policyOf, statementsOf } from "@lanyard/core/documents";
import { type Claim, claimsOfKind, isLive, sortedSet } from "@lanyard/core/plan";
import { together } from "../../async.ts";
import { type AccountDetails, readAccount } from "../../aws/iam.ts";
import { credentialsIn } from "../../aws/secrets.ts";
import { holdRemovals } from "../../converge/approval.ts";
import { converge } from "../../converge/converge.ts";
import type { Kind } from "../../converge/kind.ts";
import type { Outcome } from "../../converge/outcome.ts";
import { recoverClaims, releaseResources } from "../../converge/ownership.ts";
import type { Pass } from "../../converge/pass.ts";
import { accountOfScope } from "../../scopes.ts";
import { readPlacements, savePlacements } from "../../state/declared.ts";
import { DECLARED, SETTLE_TIME } from "../../state/jobs.ts";
import { AccountIam } from "./account-iam.ts";
import { credentialKey, credentialKind } from "./credentials.ts";
import { groupKind } from "./groups.ts";
import { NO_PERMISSIONS } from "./holders.ts";
import { type DeclaredKind, someOf } from "./kind.ts";
import { statementsBeyond } from "./permission-changes.ts";
import { policyKind } from "./policies.ts";
import { profileKind } from "./profiles.ts";
import { roleKind } from "./roles.ts";
import { userKind } from "./users.ts";

/** What the specs of every kind have in common. Only a credential has a user, and all others have a name and path. */
type AnySpec = Partial<Placed> & { user?: string };

/** In the order in which they are made. */
const declaredKinds = (accountIam: AccountIam) => ({
  policy: policyKind(accountIam),
  role: roleKind(accountIam),
  profile: profileKind(accountIam),
  user: userKind(accountIam),
  group: groupKind(accountIam),
  credential: credentialKind(accountIam),
});

const KIND_OF = { policies: "policy", roles: "role", users: "user", groups: "group", nodePools: "role" };

const idOf = ({ kind, key }: Pick<Claim, "kind" | "key">) => `${kind}/${key}`;
const byName = ({ name }: Placed) => name.toLowerCase();

/** The resource, if others may depend on it: a name that someone else holds must never be attached or joined. */
function usableIn<Spec>({ step, verdict }: Outcome<Spec>): Spec | undefined {
  if (step.action === "create") {
    return !verdict || ["Planned", "ObserveMode", "Drift"].includes(verdict.reason) ? step.desired.spec : undefined;
  }
  if (step.action === "update") return step.observed.spec;
  if (step.action !== "leave") return undefined;
  if (step.why === "InSync") return step.desired?.spec;
  return step.why === "Unknown" ? step.claim?.applied : undefined;
}

class DeclaredReconciler {
  readonly #accountIam: AccountIam;
  readonly #kinds: ReturnType<typeof declaredKinds>;
  readonly #iam: DeclaredIam;
  readonly #claims: Claim[];
  /** All that the file declares, by `idOf`, with the resource where it is usable. */
  readonly #declared = new Map<string, AnySpec | undefined>();

  constructor(accountIam: AccountIam, iam: DeclaredIam, claims: Claim[]) {
    this.#accountIam = accountIam;
    this.#kinds = declaredKinds(accountIam);
    this.#iam = iam;
    this.#claims = claims;
  }

  #usable(kind: string, name: string): AnySpec | undefined {
    return this.#declared.get(idOf({ kind, key: name.toLowerCase() }));
  }

  #applied<Spec>(kind: { name: string }, placed: Placed): Spec | undefined {
    return claimsOfKind<Spec>(this.#claims, kind.name).find((one) => isLive(one) && one.key === byName(placed))
      ?.applied;
  }

  /** Those that are not `ready` are neither made nor removed. */
  async #converge<Spec extends AnySpec>(
    kind: Kind<Spec>,
    specs: Spec[],
    keyOf: (spec: Spec) => string,
    ready?: (spec: Spec) => unknown,
  ) {
    for (const spec of specs) this.#declared.set(idOf({ kind: kind.name, key: keyOf(spec) }), undefined);
    const desired = specs.filter(ready ?? Boolean).map((spec) => ({ key: keyOf(spec), job: DECLARED, spec }));
    const keys = new Set(desired.map(({ key }) => key));
    const claims = claimsOfKind<Spec>(this.#claims, kind.name).filter(({ key }) => keys.has(key));
    const enforce = this.#iam.mode === "enforce";
    for (const outcome of await converge(this.#accountIam.pass, kind, { desired, claims, enforce })) {
      this.#declared.set(idOf({ kind: kind.name, key: outcome.step.key }), usableIn(outcome));
    }
    await this.#noteRetain(kind.name, new Map(specs.map((spec) => [keyOf(spec), spec.retain])));
  }

  /** Once its key is gone only the claim knows, so this cannot wait for a pass that may write and can read. */
  async #noteRetain(kind: string, retains: Map<string, boolean | undefined>) {
    const { pass } = this.#accountIam;
    if (pass.dry) return;
    for (const stored of claimsOfKind<AnySpec>(this.#claims, kind)) {
      const claim = pass.records.savedClaim<AnySpec>(kind, stored.key) ?? stored;
      if (isLive(claim) && retains.get(claim.key) && !claim.spec.retain) {
        await pass.records.saveClaim({ ...claim, spec: { ...claim.spec, retain: true } });
      }
    }
  }

  /** A policy that is not there is left out, unless it denies: without it, the others would give more than was meant. */
  #permissions(kind: string, { name, policies, inlinePolicies }: Named & Permissions): Permissions {
    const { pass, account } = this.#accountIam;
    const { partition } = pass.runtime;
    const missing = this.#iam.policies.filter(
      (one) => policies.includes(one.name) && !this.#usable("policy", one.name),
    );
    const denying = missing.find(({ document }) => statementsOf(document).some(({ Effect }) => Effect === "Deny"));
    if (denying) {
      const key = name.toLowerCase();
      const message = `The policy ${denying.name} has a Deny and is not in place, so this ${kind}'s policies stay as they were.`;
      pass.findings.raise(DECLARED, idOf({ kind, key }), { reason: "AwaitingPolicy", message });
      const last =
        claimsOfKind<Permissions>(this.#claims, kind).find((one) => one.key === key)?.applied ?? NO_PERMISSIONS;
      const isMissing = (arn: string) =>
        missing.some((one) => arn.endsWith(`:${account}:policy${this.#iam.path}${one.name}`));
      return { policies: last.policies.filter((arn) => !isMissing(arn)), inlinePolicies: last.inlinePolicies };
    }
    const arnOf = (reference: string) => {
      if (reference.startsWith("arn:")) return reference;
      const policy = this.#usable("policy", reference);
      return policy ? `arn:${partition}:iam::${account}:policy${policy.path}${policy.name}` : [];
    };
    return { policies: sortedSet(policies.flatMap(arnOf)), inlinePolicies };
  }

  #holder<T extends Named & Permissions>(kind: string, holder: T) {
    const { key, ...item } = holder;
    return { ...item, path: this.#iam.path, ...this.#permissions(kind, holder) };
  }

  async createAndUpdate(): Promise<void> {
    const { policy, role, profile, user, group, credential } = this.#kinds;
    const iam = this.#iam;
    const { path } = iam;
    const { region } = this.#accountIam.pass.runtime;
    const userName = (name: string) => this.#usable("user", name)?.name;

    const policies = iam.policies.map(({ key, ...one }) => ({ ...one, path }));
    // A statement that moves out of a policy stays there until its holders have it from elsewhere.
    const shrinking = policies.flatMap((next) => {
      const last = iam.mode === "enforce" && this.#applied<typeof next>(policy, next);
      const onlyLoses =
        last &&
        statementsBeyond(next.document, last.document).length === 0 &&
        statementsBeyond(last.document, next.document).length > 0;
      return onlyLoses ? { next, now: { ...next, document: last.document } } : [];
    });
    await this.#converge(
      policy,
      policies.map((one) => shrinking.find(({ next }) => next === one)?.now ?? one),
      byName,
    );
    const roles = declaredRoles(iam, region).map((one) => ({
      ...this.#holder("role", one),
      trust: one.trust ?? policyOf([]),
    }));
    await this.#converge(role, roles, byName);
    const profiles = managedPools(iam).map((pool) => {
      const name = poolName(pool, region);
      return { name, path, role: this.#usable("role", name)?.name, region: pool.region ?? region, retain: pool.retain };
    });
    await this.#converge(profile, profiles, byName, (one) => one.role);
    const users = iam.users.map(({ loginProfile, accessKey, ...one }) => this.#holder("user", one));
    await this.#converge(user, users, byName);
    const groups = iam.groups.map((one) => ({
      ...this.#holder("group", one),
      users: sortedSet(one.users.flatMap((name) => userName(name) ?? [])),
    }));
    // A user who changes groups joins before leaving.
    const losesUsers = (next: (typeof groups)[number]) =>
      this.#applied<typeof next>(group, next)?.users.some((name) => !next.users.includes(name));
    await this.#converge(
      group,
      groups.filter((one) => !losesUsers(one)),
      byName,
    );
    await this.#converge(group, groups.filter(losesUsers), byName);
    await this.#converge(
      policy,
      shrinking.map(({ next }) => next),
      byName,
    );
    const credentials = credentialsIn(iam).map(({ user, type, retain }) => ({
      user: userName(user) ?? user,
      type,
      retain,
      delivered: true,
    }));
    await this.#converge(credential, credentials, credentialKey, (one) =>
      this.#usable("user", one.user)?.path?.startsWith(path),
    );
  }

  /** A resource keeps its place for as long as it is claimed, so that a passing fault does not let a rename through. */
  placements(before: Placements): Placements {
    const { pass } = this.#accountIam;
    const { region: home } = pass.runtime;
    const claimed = new Set(this.#claims.filter(isLive).map(idOf));
    const entries = SECTIONS.flatMap((section) =>
      madeBy(this.#iam, section).flatMap((item) => {
        const [kind, key] = [KIND_OF[section], nameInIam(section, item, home).toLowerCase()];
        const at = placementKey(section, item.key);
        const region = section === "nodePools" ? (item.region ?? home) : undefined;
        const { path, name = item.name } = this.#usable(kind, key) ?? {};
        const placement = path
          ? { name: region ? item.name : name, path, region }
          : claimed.has(idOf({ kind, key })) && before[at];
        return placement ? [[at, placement] as const] : [];
      }),
    );
    return Object.fromEntries(entries);
  }

  async removeUndeclared(): Promise<void> {
    const { pass, users } = this.#accountIam;
    const { mode, path } = this.#iam;
    const unnamed = (this.#claims as Claim<AnySpec>[]).filter((claim) => !this.#declared.has(idOf(claim)));
    // A user that stays loses a credential that is no longer declared, even with `retain`.
    const isRetained = ({ spec: { retain, user = "" } }: Claim<AnySpec>) =>
      retain && !this.#declared.has(idOf({ kind: "user", key: user.toLowerCase() }));
    // The user has a finding of its own.
    const isOutOfReach = ({ spec: { user = "" } }: Claim<AnySpec>) =>
      users.get(user.toLowerCase())?.Path?.startsWith(path) === false;
    // What was retained is not looked at again: a stale read would still show its mark.
    const ending = unnamed.filter((claim) => !isRetained(claim) && !isOutOfReach(claim));

    const enforce = mode === "enforce";
    const removals = ending.filter(isLive).map(idOf);
    const held = enforce && (await holdRemovals(pass, DECLARED, removals, pass.runtime.configDigest));
    for (const kind of Object.values(this.#kinds).reverse() as Kind<unknown>[]) {
      if (enforce) await releaseResources(pass, kind, claimsOfKind(unnamed.filter(isRetained), kind.name));
      if (!held) await converge(pass, kind, { desired: [], claims: claimsOfKind(ending, kind.name), enforce });
    }
  }
}

/** Without the section the stack grants none of its actions, and deleting one line should not delete every role. */
function reportUndeclared(pass: Pass, claims: Claim[]) {
  const left = claims.filter(isLive).map(idOf).sort();
  if (left.length === 0) return;
  const message = `The file has no iam section, so what Lanyard made from it still works and is no longer kept: ${someOf(left)}.`;
  pass.findings.raise(DECLARED, pass.scope, { reason: "Undeclared", message });
}

/** Gives the keys of the roles and users that it may have changed. */
export async function reconcileDeclared(pass: Pass, details: AccountDetails): Promise<string[]> {
  const { runtime } = pass;
  pass.findings.reset(DECLARED);
  const [claims, placements] = await together([
    pass.records.claimsOf(DECLARED),
    readPlacements(runtime, accountOfScope(pass.scope)),
  ]);
  const { iam } = asPlaced(runtime.config, placements, runtime.region);
  if (!iam) {
    reportUndeclared(pass, claims);
    return [];
  }
  for (const { section, name, asked } of iam.renames ?? []) {
    const message = `It was made as ${name}, and IAM cannot rename it to ${asked} in place. It is kept under its old name.`;
    pass.findings.raise(DECLARED, idOf({ kind: KIND_OF[section], key: name }), { reason: "NotInPlace", message });
  }

  const accountIam = new AccountIam(pass, details);
  const reconciler = new DeclaredReconciler(accountIam, iam, claims);
  await reconciler.createAndUpdate();
  const placed = reconciler.placements(placements);
  if (iam.mode === "enforce" && !sameData(placements, placed)) await savePlacements(pass.records, placed);
  await reconciler.removeUndeclared();
  // The lists may have been read before IAM caught up with the call that an event told of.
  if (pass.history.isAfterEvent(DECLARED)) pass.requeue.at(DECLARED, pass.now + SETTLE_TIME);
  return [...accountIam.touched];
}

/** Makes a claim for each declared resource that has lost its own. */
export async function* recoverDeclared(pass: Pass): AsyncGenerator<Claim> {
  for (const kind of await readDeclaredKinds(pass)) {
    yield* await recoverClaims(pass, kind, (await kind.keys?.()) ?? [], () => ({ job: DECLARED, grants: [] }));
    yield* (await kind.recoverUnmarked?.()) ?? [];
  }
}

export async function readDeclaredKinds(pass: Pass) {
  const details = await readAccount(pass.aws.iam(accountOfScope(pass.scope)), true);
  return Object.values(declaredKinds(new AccountIam(pass, details))) as DeclaredKind<unknown>[];
}
