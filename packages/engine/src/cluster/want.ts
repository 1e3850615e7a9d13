import type { Principal, Verdict } from "@lanyard/core";
import type { Claim, Desired } from "@lanyard/core/plan";
import { type Grant, grantId } from "@lanyard/core/requests";
import type { Outcome } from "../pass/outcome.ts";
import { claimsOf } from "../state/records.ts";

/** What one principal may have on one cluster, and what has stood in the way of it. */
export class Want {
  readonly subject: string;
  readonly principal: Principal;
  readonly grants: Grant[];
  readonly claims: Claim[];
  /** By grant id. The first obstacle met is the one reported. */
  readonly obstacles = new Map<string, { verdict: Verdict; unchanged?: boolean }>();

  constructor(subject: string, principal: Principal, grants: Grant[], claims: Claim[]) {
    this.subject = subject;
    this.principal = principal;
    this.grants = grants;
    this.claims = claims;
  }

  block(grants: Grant[], verdict: Verdict, unchanged?: boolean): void {
    for (const id of grants.map(grantId)) {
      const known = this.obstacles.get(id);
      if (!known || (known.unchanged && !unchanged)) this.obstacles.set(id, { verdict, unchanged });
    }
  }

  desire<Spec>(key: string, spec: Spec, grants: Grant[], waiting?: Verdict): Desired<Spec> {
    const { arn, id } = this.principal;
    return { key, spec, grants, waiting, subject: this.subject, principal: { arn, id } };
  }
}

export const claimsIn = <Spec>(wants: Want[], kind: { name: string }): Claim<Spec>[] =>
  wants.flatMap(({ claims }) => claimsOf<Spec>(claims, kind.name));

/** Tells each want what kept its grants from being in place. */
export function noteOutcomes<Spec>(wants: Want[], outcomes: Outcome<Spec>[]): void {
  const bySubject = new Map(wants.map((want) => [want.subject, want]));
  for (const { desired, verdict, unchanged } of outcomes) {
    if (desired && verdict) bySubject.get(desired.subject)?.block(desired.grants ?? [], verdict, unchanged);
  }
}
