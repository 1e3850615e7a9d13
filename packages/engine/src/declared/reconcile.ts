/** Keeps the `iam` section: made in dependency order, and removed in the reverse. */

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
import { type Claim, isLive, sortedSet } from "@lanyard/core/plan";
import { together } from "../async.ts";
import type { AccountDetails } from "../aws/iam.ts";
import { holdRemovals } from "../pass/approval.ts";
import { converge } from "../pass/converge.ts";
import { letGo } from "../pass/handover.ts";
import type { Kind } from "../pass/kind.ts";
import type { Outcome } from "../pass/outcome.ts";
import type { Pass } from "../pass/pass.ts";
import { SETTLE_TIME } from "../state/jobs.ts";
import { claimsOf } from "../state/records.ts";
import { credentialKey, credentialKind } from "./credentials.ts";
import { Estate, someOf } from "./estate.ts";
import { groupKind } from "./groups.ts";
import { NO_PERMISSIONS } from "./holders.ts";
import { DECLARED } from "./made.ts";
import { readPlacements, savePlacements } from "./placements.ts";
import { policyKind } from "./policies.ts";
import { profileKind } from "./profiles.ts";
import { roleKind } from "./roles.ts";
import { credentialsIn } from "./secrets.ts";
import { userKind } from "./users.ts";

/** What the specs of every kind have in common. Only a credential has a user, and all others have a name and path. */
type AnySpec = Partial<Placed> & { user?: string };

/** In the order in which they are made. */
export const declaredKinds = (estate: Estate) => ({
  policy: policyKind(estate),
  role: roleKind(estate),
  profile: profileKind(estate),
  user: userKind(estate),
  group: groupKind(estate),
  credential: credentialKind(estate),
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

class Upkeep {
  readonly #estate: Estate;
  readonly #kinds: ReturnType<typeof declaredKinds>;
  readonly #iam: DeclaredIam;
  readonly #claims: Claim[];
  /** All that the file declares, by `idOf`, with the resource where it is usable. */
  readonly #declared = new Map<string, AnySpec | undefined>();

  constructor(estate: Estate, iam: DeclaredIam, claims: Claim[]) {
    this.#estate = estate;
    this.#kinds = declaredKinds(estate);
    this.#iam = iam;
    this.#claims = claims;
  }

  #usable(kind: string, name: string): AnySpec | undefined {
    return this.#declared.get(idOf({ kind, key: name.toLowerCase() }));
  }

  /** Those that are not `ready` are neither made nor removed. */
  async #keep<Spec extends AnySpec>(
    kind: Kind<Spec>,
    specs: Spec[],
    keyOf: (spec: Spec) => string,
    ready?: (spec: Spec) => unknown,
  ) {
    for (const spec of specs) this.#declared.set(idOf({ kind: kind.name, key: keyOf(spec) }), undefined);
    const desired = specs.filter(ready ?? Boolean).map((spec) => ({ key: keyOf(spec), subject: DECLARED, spec }));
    const keys = new Set(desired.map(({ key }) => key));
    const claims = claimsOf<Spec>(this.#claims, kind.name).filter(({ key }) => keys.has(key));
    const enforce = this.#iam.mode === "enforce";
    for (const outcome of await converge(this.#estate.pass, kind, { desired, claims, enforce })) {
      this.#declared.set(idOf({ kind: kind.name, key: outcome.step.key }), usableIn(outcome));
    }
    await this.#noteRetain(kind.name, new Map(specs.map((spec) => [keyOf(spec), spec.retain])));
  }

  /** Once its key is gone only the claim knows, so this cannot wait for a pass that may write and can read. */
  async #noteRetain(kind: string, retains: Map<string, boolean | undefined>) {
    const { pass } = this.#estate;
    if (pass.dry) return;
    for (const stored of claimsOf<AnySpec>(this.#claims, kind)) {
      const claim = pass.latest<AnySpec>(kind, stored.key) ?? stored;
      if (isLive(claim) && retains.get(claim.key) && !claim.spec.retain) {
        await pass.saveClaim({ ...claim, spec: { ...claim.spec, retain: true } });
      }
    }
  }

  /** A policy that is not there is left out, unless it denies: without it, the others would give more than was meant. */
  #permissions(kind: string, { name, policies, inlinePolicies }: Named & Permissions): Permissions {
    const { pass } = this.#estate;
    const { partition, account } = pass.runtime;
    const missing = this.#iam.policies.filter(
      (one) => policies.includes(one.name) && !this.#usable("policy", one.name),
    );
    const denying = missing.find(({ document }) => statementsOf(document).some(({ Effect }) => Effect === "Deny"));
    if (denying) {
      const key = name.toLowerCase();
      const message = `The policy ${denying.name} has a Deny and is not in place, so this ${kind}'s policies stay as they were.`;
      pass.find(DECLARED, idOf({ kind, key }), { reason: "AwaitingPolicy", message });
      const last = claimsOf<Permissions>(this.#claims, kind).find((one) => one.key === key)?.applied ?? NO_PERMISSIONS;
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

  async make(): Promise<void> {
    const { policy, role, profile, user, group, credential } = this.#kinds;
    const iam = this.#iam;
    const { path } = iam;
    const { region } = this.#estate.pass.runtime;
    const userName = (name: string) => this.#usable("user", name)?.name;

    const policies = iam.policies.map(({ key, ...one }) => ({ ...one, path }));
    await this.#keep(policy, policies, byName);
    const roles = declaredRoles(iam, region).map((one) => ({
      ...this.#holder("role", one),
      trust: one.trust ?? policyOf([]),
    }));
    await this.#keep(role, roles, byName);
    const profiles = managedPools(iam).map((pool) => {
      const name = poolName(pool, region);
      return { name, path, role: this.#usable("role", name)?.name, region: pool.region ?? region, retain: pool.retain };
    });
    await this.#keep(profile, profiles, byName, (one) => one.role);
    const users = iam.users.map(({ loginProfile, accessKey, ...one }) => this.#holder("user", one));
    await this.#keep(user, users, byName);
    const groups = iam.groups.map((one) => ({
      ...this.#holder("group", one),
      users: sortedSet(one.users.flatMap((name) => userName(name) ?? [])),
    }));
    await this.#keep(group, groups, byName);
    const credentials = credentialsIn(iam).map(({ user, type, retain }) => ({
      user: userName(user) ?? user,
      type,
      retain,
      delivered: true,
    }));
    await this.#keep(credential, credentials, credentialKey, (one) =>
      this.#usable("user", one.user)?.path?.startsWith(path),
    );
  }

  /** A resource keeps its place for as long as it is claimed, so that a passing fault does not let a rename through. */
  placements(before: Placements): Placements {
    const { pass } = this.#estate;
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

  async remove(): Promise<void> {
    const { pass, users } = this.#estate;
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
      if (enforce) await letGo(pass, kind, claimsOf(unnamed.filter(isRetained), kind.name));
      if (!held) await converge(pass, kind, { desired: [], claims: claimsOf(ending, kind.name), enforce });
    }
  }
}

/** Without the section the stack grants none of its actions, and deleting one line should not delete every role. */
function reportUndeclared(pass: Pass, claims: Claim[]) {
  const left = claims.filter(isLive).map(idOf).sort();
  if (left.length === 0) return;
  const message = `The file has no iam section, so what Lanyard made from it still works and is no longer kept: ${someOf(left)}.`;
  pass.find(DECLARED, pass.scope, { reason: "Undeclared", message });
}

/** Gives the subjects of the roles and users that it may have changed. */
export async function reconcileDeclared(
  pass: Pass,
  reading: AccountDetails | Promise<AccountDetails>,
): Promise<string[]> {
  const { runtime } = pass;
  pass.cover(DECLARED);
  const [claims, placements, details] = await together([pass.claims(DECLARED), readPlacements(runtime), reading]);
  const { iam } = asPlaced(runtime.config, placements, runtime.region);
  if (!iam) {
    reportUndeclared(pass, claims);
    return [];
  }
  for (const { section, name, asked } of iam.renames ?? []) {
    const message = `It was made as ${name}, and IAM cannot rename it to ${asked} in place. It is kept under its old name.`;
    pass.find(DECLARED, idOf({ kind: KIND_OF[section], key: name }), { reason: "NotInPlace", message });
  }

  const estate = new Estate(pass, details);
  const upkeep = new Upkeep(estate, iam, claims);
  await upkeep.make();
  if (iam.mode === "enforce") await savePlacements(pass, placements, upkeep.placements(placements));
  await upkeep.remove();
  // The lists may have been read before IAM caught up with the call that an event told of.
  if (pass.actorFor(DECLARED)) pass.alarm(DECLARED, pass.now + SETTLE_TIME);
  return [...estate.touched];
}
