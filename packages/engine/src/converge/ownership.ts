/** Changes of ownership that leave the resource working as it is. */

import { type Claim, isLive, type Observed, type Present } from "@lanyard/core/plan";
import { inParallel } from "../async.ts";
import { readClaims } from "../state/items.ts";
import { applyChange } from "./apply.ts";
import { releaseClaim } from "./claims.ts";
import type { Kind } from "./kind.ts";
import { markFor, type Pass } from "./pass.ts";

function ifMarked<Spec>(pass: Pass, kind: Kind<Spec>, key: string, found: Observed<Spec>) {
  const { deployment, claim } = markFor(pass, kind.name, key);
  const isOurs = found.state === "present" && found.mark?.deployment === deployment && found.mark.claim === claim;
  return isOurs ? found : undefined;
}

/** Takes off the marks and releases the claims. Gives the keys of those that it could not, with the cause. */
export async function releaseResources<Spec>(pass: Pass, kind: Kind<Spec>, claims: Claim<Spec>[]) {
  const stuck = new Map<string, string>();
  for (const claim of claims.filter(isLive)) {
    const { key, job, principal } = claim;
    const by = pass.history.caller;
    const change = { action: "release", kind: kind.name, key, principal: principal?.arn, drift: false, by } as const;
    const result = await applyChange(pass, { job, change, enforced: true, unrecorded: kind.delegated }, async () => {
      if (ifMarked(pass, kind, key, await kind.read(key, { claim }))) await kind.unmark(key);
    });
    if (!result) await releaseClaim(pass, claim);
    if (!result || result === "withheld") continue;
    stuck.set(key, result === "conflict" ? "Someone else changed it meanwhile." : result.message);
    if (result !== "conflict") pass.findings.raise(job, key, result);
    pass.requeue.retry(job);
  }
  return stuck;
}

export type RecoveredClaim = Pick<Claim, "job" | "principal" | "grants">;

/** Makes a claim for each resource that bears this deployment's mark and has none. Gives the new claims. */
export async function recoverClaims<Spec>(
  pass: Pass,
  kind: Kind<Spec>,
  keys: string[],
  rebuild: (key: string, found: Present<Spec>) => RecoveredClaim | undefined,
): Promise<Claim<Spec>[]> {
  const stored = await readClaims(pass.runtime, pass.scope, kind.name, [...new Set(keys)]);
  const claimed = new Set(stored.filter(isLive).map(({ key }) => key));
  const claims = await inParallel(new Set(keys.filter((key) => !claimed.has(key))), async (key) => {
    const found = ifMarked(pass, kind, key, await kind.read(key, {}));
    const rest = found && rebuild(key, found);
    if (!found || !rest) return [];
    const claim = { ...rest, kind: kind.name, key, spec: found.spec, applied: found.spec, since: pass.now };
    await pass.records.saveClaim(claim);
    return [claim];
  });
  return claims.flat();
}
