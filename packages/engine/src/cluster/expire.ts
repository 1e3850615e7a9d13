import { associationFor, type Claim, entryFor, isLive, rowFor } from "@lanyard/core/plan";
import { type Grant, hasExpired } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import { converge } from "../pass/converge.ts";
import type { Kind } from "../pass/kind.ts";
import { claimsOf } from "../state/records.ts";
import { nodesUse } from "./nodes.ts";
import type { Site } from "./site.ts";

/** Takes away what has expired, going by the claims alone. It makes nothing. */
export async function endExpired(site: Site, subjects: string[]): Promise<void> {
  const { pass, kinds } = site;
  const found = await inParallel(subjects, async (subject) => {
    const ending = (await pass.claims(subject)).filter(
      (claim) => isLive(claim) && claim.grants.some((grant) => hasExpired(grant, pass.now)),
    );
    const mapsNodes = ({ grants }: Claim) => grants.some(({ word }) => word.kind === "node");
    const inUse = ending.some(mapsNodes) && (await nodesUse(site, subject));
    return ending.filter((claim) => !(inUse && mapsNodes(claim)));
  });

  async function narrow<Spec>(kind: Kind<Spec>, specFor?: (principalArn: string, grants: Grant[], was: Spec) => Spec) {
    const claims = claimsOf<Spec>(found.flat(), kind.name);
    const desired = claims.flatMap(({ key, subject, principal, spec, grants: all }) => {
      const grants = all.filter((grant) => !hasExpired(grant, pass.now));
      return grants.length > 0
        ? { key, subject, principal, grants, spec: specFor?.(principal?.arn ?? key, grants, spec) ?? spec }
        : [];
    });
    await converge(pass, kind, { desired, claims, enforce: (step) => step.action !== "create" });
  }
  await narrow(kinds.entry, entryFor);
  await narrow(kinds.row, rowFor);
  // A session policy stays: it only narrows, and the trust statement depends on it.
  await narrow(kinds.association, (role, grants, was) => ({
    ...was,
    targetRole: associationFor(role, { grants }).targetRole,
  }));
  await narrow(kinds.serviceAccount);
  await narrow(kinds.trust);
}
