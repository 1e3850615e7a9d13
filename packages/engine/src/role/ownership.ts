/** Giving up Lanyard's statements in a trust policy, and recovering the claim on them. */

import { type Principal, parseClusterArn, principalKeyOf, UserError } from "@lanyard/core";
import {
  admits,
  admitsMore,
  conditionsIn,
  listOf,
  type PolicyDocument,
  policyOf,
  statementsFor,
  statementsOf,
  type TrustNeed,
} from "@lanyard/core/documents";
import { type Home, isWatched, watchedPlaces } from "../accounts.ts";
import { readPrincipal } from "../aws/iam.ts";
import { runCommandPass } from "../converge/command.ts";
import type { Pass } from "../converge/pass.ts";
import { collecting, type Runtime } from "../runtime.ts";
import { roleScopeOf } from "../scopes.ts";
import { readTrustClaim, TRUST_POLICY, trustRequestsIn } from "../state/trust.ts";
import { ownTrust } from "./desired-trust.ts";
import { reconcileTrust } from "./reconcile.ts";

/** Writes the statements again without Lanyard's Sid. They then count as someone else's, and Lanyard's own go. */
export function releaseTrust(base: Runtime, principalKey: string, needs: TrustNeed[]): Promise<void> {
  const { runtime, findings } = collecting(base);
  return runCommandPass(runtime, roleScopeOf(runtime, principalKey), async (pass) => {
    const role = await readPrincipal(runtime, principalKey, pass.aws);
    if (typeof role === "string" || !role.trust) return;
    const trusted = needs.filter((need) => admits(ownTrust(runtime, role), need));
    if (trusted.length === 0) return;
    const Statement = [...statementsOf(role.trust), ...statementsFor(trusted)];
    await reconcileTrust(pass, principalKey, { ...role, trust: { ...role.trust, Statement } });
    if (findings[0]) throw new UserError(`${role.arn}: ${findings[0].message}`);
  });
}

/** The first cluster or issuer that the statements name and the file does not watch. An issuer tells only its region. */
function unwatchedIn(home: Home, own: PolicyDocument): string | undefined {
  const conditions = conditionsIn(own);
  const issuers = conditions.flatMap(([key]) => (key.endsWith(":sub") ? key.slice(0, -":sub".length) : []));
  const isUnwatched = (value: string) => {
    const cluster = parseClusterArn(value);
    return cluster && !isWatched(home, cluster);
  };
  return (
    conditions.flatMap(([, values]) => listOf(values).map(String)).find(isUnwatched) ??
    issuers.find((issuer) => !watchedPlaces(home).some(({ region }) => issuer.includes(`.${region}.`)))
  );
}

export const hasUnclaimedTrust = async (runtime: Runtime, role: Principal): Promise<boolean> =>
  statementsOf(ownTrust(runtime, role)).length > 0 && !(await readTrustClaim(runtime, principalKeyOf(role)));

/** The claim lets the role's scope drop each statement that no cluster needs, so it waits for any cluster unread. */
export async function* recoverTrust({ runtime, records }: Pass, role: Principal, allRead: boolean) {
  const key = principalKeyOf(role);
  const needs = trustRequestsIn(await records.of(key)).map(({ need }) => need);
  const own = ownTrust(runtime, role);
  if (admitsMore(own, policyOf(statementsFor(needs)))) {
    if (!allRead) return;
    const unwatched = unwatchedIn(runtime, own);
    if (unwatched) {
      throw new UserError(
        `It trusts pods of ${unwatched}, where lanyard.yaml does not look. ` +
          "Add that account or region to the file, or take the statement out of the trust policy.",
      );
    }
  }
  const spec = { needs: [], refused: {}, own: "" };
  const claim = { kind: TRUST_POLICY, key, job: key, principal: { arn: role.arn, id: role.id }, grants: [], spec };
  await records.saveClaim(claim);
  yield claim;
}
