/** The life of a claim: taken before the write, confirmed after it, released once the resource is gone. */

import { sameData } from "@lanyard/core";
import { type Claim, type Desired, isLive, type Step, withRepair } from "@lanyard/core/plan";
import { distinctGrants } from "@lanyard/core/requests";
import type { Kind } from "./kind.ts";
import type { Pass } from "./pass.ts";

type KindName = Pick<Kind<never>, "name" | "shared">;

function continued<Spec>(kind: KindName, desired: Desired<Spec>, claim: Claim<Spec> | undefined): Claim<Spec> {
  const live = claim && isLive(claim) ? claim : undefined;
  const history = live?.principal?.id === desired.principal?.id ? live : undefined;
  const { key, spec, principal } = desired;
  const subject = kind.shared ? kind.name : desired.subject;
  return {
    grants: [],
    ...history,
    removing: undefined,
    rivals: live?.rivals,
    kind: kind.name,
    key,
    subject,
    spec,
    principal,
  };
}

/** Until the write is confirmed the resource may serve either the old grants or the new, so the claim lists both. */
export function intended<Spec>(kind: KindName, desired: Desired<Spec>, claim?: Claim<Spec>): Claim<Spec> {
  const next = continued(kind, desired, claim);
  return { ...next, grants: distinctGrants([...next.grants, ...(desired.grants ?? [])]) };
}

export function confirmed<Spec>(
  kind: KindName,
  desired: Desired<Spec>,
  claim: Claim<Spec> | undefined,
  now: number,
): Claim<Spec> {
  const next = continued(kind, desired, claim);
  return { ...next, grants: desired.grants ?? [], applied: desired.spec, since: next.since ?? now };
}

/** Before a delete. After a crash, it is all that tells someone else's new resource from ours with its mark taken off. */
export async function noteRemoval(pass: Pass, claim: Claim): Promise<void> {
  if (isLive(claim) && !claim.removing) await pass.saveClaim({ ...claim, removing: true });
}

export async function release(pass: Pass, claim: Claim): Promise<void> {
  if (!isLive(claim)) return;
  const { rivals = [], applied, removing, ...rest } = claim;
  await pass.wakeNow(...rivals.map((name) => ({ name })));
  await pass.saveClaim({ ...rest, grants: [], releasedAt: pass.now });
}

/** Brings a claim into line with a step that was left alone or has succeeded. */
export async function settleClaim<Spec>(pass: Pass, kind: KindName, step: Step<Spec>): Promise<void> {
  const { desired, claim } = step;
  const save = async (next: Claim<Spec>) => {
    if (!sameData(next, pass.latest(kind.name, step.key) ?? claim)) await pass.saveClaim(next);
  };
  if (step.action === "delete") {
    if (desired) pass.wake({ name: desired.subject });
    return release(pass, step.claim);
  }
  if (step.action !== "leave") {
    const next = confirmed(kind, step.desired, claim, pass.now);
    return save(step.drift ? { ...next, repairs: withRepair(claim, pass.now) } : next);
  }
  switch (step.why) {
    case "InSync":
      return desired && save(confirmed(kind, desired, claim, pass.now));
    case "Waiting":
    case "Fight":
      // With nothing there, no earlier grant is being served.
      if (!desired || step.observed.state !== "absent") return;
      return save({ ...intended(kind, desired, claim), grants: desired.grants ?? [] });
    case "Gone":
    case "Usable":
    case "NotOwned":
      return claim && release(pass, claim);
  }
}

/** Notes on the holder's claim that another subject wants its key, or wakes that subject if the key came free. */
export async function queueBehind<Spec>(pass: Pass, holder: Claim<Spec> | undefined, rival: string): Promise<void> {
  if (!holder) return;
  if (!isLive(holder)) return pass.wake({ name: rival });
  if (!holder.rivals?.includes(rival)) await pass.saveClaim({ ...holder, rivals: [...(holder.rivals ?? []), rival] });
}
