import type { Principal, Verdict } from "@lanyard/core";
import { type Claim, claimsOfKind, type Desired, isLive } from "@lanyard/core/plan";
import { type Decision, grantsOf } from "@lanyard/core/policy";
import { type Grant, grantId } from "@lanyard/core/requests";
import type { Outcome } from "../converge/outcome.ts";

/** One principal on one cluster: what it has been granted, and what has kept any of that from being in place. */
export class Grantee {
  readonly principalKey: string;
  readonly decision: Decision;
  readonly principal: Principal;
  readonly grants: Grant[];
  readonly claims: Claim[];
  /** By grant id. The first obstacle met is the one reported. */
  readonly obstacles = new Map<string, { verdict: Verdict; unchanged?: boolean }>();

  constructor(principalKey: string, decision: Decision, claims: Claim[]) {
    this.principalKey = principalKey;
    this.decision = decision;
    this.principal = decision.principal;
    this.grants = grantsOf(decision);
    this.claims = claims;
  }

  block(grants: Grant[], verdict: Verdict, unchanged?: boolean): void {
    for (const id of grants.map(grantId)) {
      const known = this.obstacles.get(id);
      if (!known || (known.unchanged && !unchanged)) this.obstacles.set(id, { verdict, unchanged });
    }
  }

  desire<Spec>(key: string, spec: Spec, grants: Grant[], waiting?: Verdict): Desired<Spec> {
    const { arn, id, createdAt } = this.principal;
    return {
      key,
      spec,
      grants,
      waiting,
      job: this.principalKey,
      principal: { arn, id },
      principalCreatedAt: createdAt,
    };
  }

  /** Whether this very principal, and not an earlier one of its name, has a claim on a key. */
  holds(kind: { name: string }, key: string): boolean {
    const isOwn = (claim: Claim) => claim.key === key && isLive(claim) && claim.principal?.id === this.principal.id;
    return claimsOfKind(this.claims, kind.name).some(isOwn);
  }
}

export const claimsIn = <Spec>(grantees: Grantee[], kind: { name: string }): Claim<Spec>[] =>
  grantees.flatMap(({ claims }) => claimsOfKind<Spec>(claims, kind.name));

/** Tells each grantee what kept its grants from being in place. */
export function noteObstacles<Spec>(grantees: Grantee[], outcomes: Outcome<Spec>[]): void {
  const byKey = new Map(grantees.map((grantee) => [grantee.principalKey, grantee]));
  for (const { desired, verdict, unchanged } of outcomes) {
    if (desired && verdict) byKey.get(desired.job)?.block(desired.grants ?? [], verdict, unchanged);
  }
}
