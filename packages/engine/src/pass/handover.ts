/** Changes of ownership that leave the resource working as it is. */

import { type Claim, isLive, type Observed } from "@lanyard/core/plan";
import { inParallel } from "../async.ts";
import { claimKey } from "../state/records.ts";
import { release } from "./claims.ts";
import { observe } from "./converge.ts";
import { attempt, type Kind } from "./kind.ts";
import type { Pass } from "./pass.ts";

function bearsOurMark<Spec>(pass: Pass, kind: Kind<Spec>, key: string, found: Observed<Spec>) {
  const { deployment, claim } = pass.markFor(kind.name, key);
  return found.state === "present" && found.mark?.deployment === deployment && found.mark.claim === claim
    ? found
    : undefined;
}

/** Takes off the marks and releases the claims. Gives the keys of those that it could not, with the cause. */
export async function letGo<Spec>(pass: Pass, kind: Kind<Spec>, claims: Claim<Spec>[]): Promise<Map<string, string>> {
  const stuck = new Map<string, string>();
  for (const claim of claims.filter(isLive)) {
    const { key, subject } = claim;
    const change = { action: "release", kind: kind.name, key, principal: claim.principal?.arn, drift: false } as const;
    if (pass.dry) {
      pass.planned.push({ ...change, enforced: true });
      continue;
    }
    const found = await observe(kind, key, { claim });
    const failure =
      found.state === "unknown"
        ? found.problem
        : bearsOurMark(pass, kind, key, found) && (await attempt(() => kind.unmark(key)));
    if (failure) {
      stuck.set(key, failure === "overtaken" ? "Someone else changed it meanwhile." : failure.message);
      if (failure !== "overtaken") pass.find(subject, key, failure);
      pass.retry(subject);
    } else {
      if (!kind.delegated) pass.record({ type: "change", change: { ...change, by: pass.actorFor(subject) } });
      await release(pass, claim);
    }
  }
  return stuck;
}

export type Rebuilt = Pick<Claim, "subject" | "principal" | "grants">;

/** Makes a claim for each resource that bears this deployment's mark and has none. Gives the new claims. */
export async function reclaim<Spec>(
  pass: Pass,
  kind: Kind<Spec>,
  keys: string[],
  rebuild: (key: string, found: Extract<Observed<Spec>, { state: "present" }>) => Rebuilt | undefined,
): Promise<Claim<Spec>[]> {
  const stored = await pass.runtime.table.getMany<Claim>(
    [...new Set(keys)].map((key) => ({ pk: pass.partition, sk: claimKey(kind.name, key) })),
  );
  const claimed = new Set(stored.flatMap(({ data }) => (isLive(data) ? data.key : [])));
  const claims = await inParallel(new Set(keys.filter((key) => !claimed.has(key))), async (key) => {
    const found = bearsOurMark(pass, kind, key, await kind.read(key, {}));
    const rest = found && rebuild(key, found);
    if (!found || !rest) return [];
    const claim = { ...rest, kind: kind.name, key, spec: found.spec, applied: found.spec, since: pass.now };
    await pass.saveClaim(claim);
    return [claim];
  });
  return claims.flat();
}
