import { pending } from "@lanyard/core";
import {
  type Claim,
  type Desired,
  diff,
  fightEnds,
  fightWindow,
  isLive,
  type Observed,
  type Step,
  type Write,
} from "@lanyard/core/plan";
import { inParallel } from "../async.ts";
import { explain } from "../errors.ts";
import { claimKey } from "../state/records.ts";
import { takeOver } from "./adoption.ts";
import { intended, noteRemoval, queueBehind, settleClaim } from "./claims.ts";
import type { About, Failure, Kind } from "./kind.ts";
import { failed, left, noteFight, type Outcome, succeeded, withheld } from "./outcome.ts";
import type { Pass } from "./pass.ts";

export interface Goal<Spec> {
  desired: Desired<Spec>[];
  /** The claims under review: those that nothing desires are ended. */
  claims: Claim<Spec>[];
  /** False in observe mode. A function chooses among the steps. */
  enforce: boolean | ((step: Write<Spec>) => boolean);
}

const MAX_REPLANS = 5;

/** Read, plan, claim, write, record: the only path by which Lanyard changes anything outside its table. */
export async function converge<Spec>(
  pass: Pass,
  kind: Kind<Spec>,
  goal: Goal<Spec>,
  replans = 0,
): Promise<Outcome<Spec>[]> {
  const { steps, incumbents } = await planSteps(pass, kind, goal);
  const enforces = (step: Write<Spec>) => (typeof goal.enforce === "function" ? goal.enforce(step) : goal.enforce);
  const writes = steps.filter((step): step is Write<Spec> => step.action !== "leave" && enforces(step) && !pass.dry);

  // Saved even when unchanged: that raises its fence, so an earlier holder can no longer release it.
  await inParallel(writes, async (step) => {
    if (step.action !== "delete") await pass.saveClaim(intended(kind, step.desired, step.claim));
    else if (!kind.shared && !kind.delegated) await noteRemoval(pass, step.claim);
  });
  const results = writes.length > 0 ? await kind.write(writes) : [];
  const failures = new Map<Step<Spec>, Failure>(writes.map((step, index) => [step, results[index]]));
  const again = results.includes("overtaken") && replans < MAX_REPLANS;

  const outcomes = await inParallel(steps, async (step): Promise<Outcome<Spec> | undefined> => {
    const failure = failures.get(step);
    if (failures.has(step) && !failure && step.action !== "leave") {
      await settleClaim(pass, kind, step);
      return succeeded(pass, kind, step);
    }
    if (again) return undefined;
    if (failure) return failed(pass, kind, step, failure === "overtaken" ? overtaken(kind) : failure);
    if (step.action !== "leave") return withheld(pass, kind, step, enforces(step));
    if (step.why === "Waiting" && step.desired && (pass.dry || !goal.enforce))
      plannedLater(pass, kind, step.desired, goal);
    // Observe mode reserves nothing and changes no grant, but does forget what is gone.
    if (goal.enforce === true || step.why === "Gone") await settleClaim(pass, kind, step);
    return left(pass, kind, step);
  });
  if (again) return converge(pass, kind, goal, replans + 1);

  for (const step of steps) {
    if (step.action === "leave" && step.why === "Incumbent" && goal.enforce) {
      const holder =
        pass.latest(kind.name, step.key) ?? [...incumbents, ...goal.claims].find(({ key }) => key === step.key);
      await queueBehind(pass, holder, step.subject);
    }
    await noteFight(pass, kind, step);
  }
  return outcomes.flatMap((outcome) => outcome ?? []);
}

const overtaken = <Spec>({ noun }: Kind<Spec>) =>
  pending("CallFailed", `Another writer kept changing the ${noun} first.`);

/** Shows in a plan what will be made once the trust statement planned beside it is there. */
function plannedLater<Spec>(
  pass: Pass,
  kind: Kind<Spec>,
  { key, spec, principal, waiting }: Desired<Spec>,
  goal: Goal<Spec>,
) {
  if (waiting?.reason !== "AwaitingTrust") return;
  const change = {
    action: "create",
    kind: kind.name,
    key,
    principal: principal?.arn,
    after: spec,
    drift: false,
  } as const;
  pass.planned.push({ ...change, enforced: goal.enforce === true });
}

export async function observe<Spec>(kind: Kind<Spec>, key: string, about: About<Spec> = {}): Promise<Observed<Spec>> {
  try {
    return await kind.read(key, about);
  } catch (error) {
    return { state: "unknown", problem: explain(error) };
  }
}

/** The read and the diff alone. */
async function planSteps<Spec>(pass: Pass, kind: Kind<Spec>, { desired, claims: given }: Omit<Goal<Spec>, "enforce">) {
  const latest = (key: string) => pass.latest<Spec>(kind.name, key);
  const own = new Map(given.map((claim) => [claim.key, latest(claim.key) ?? claim]));
  const wanted = new Map(desired.map((item) => [item.key, item]));
  const others: Claim<Spec>[] = [];
  for (const claim of await claimsOn(
    pass,
    kind,
    [...wanted.keys()].filter((key) => !own.has(key)),
  )) {
    const isRival =
      isLive(claim) &&
      !kind.shared &&
      !desired.some(({ key, subject }) => key === claim.key && subject === claim.subject);
    if (isRival) others.push(claim);
    else own.set(claim.key, claim);
  }

  const observed = new Map(
    await inParallel(new Set([...own.keys(), ...wanted.keys()]), async (key) => {
      return [key, await observe(kind, key, { desired: wanted.get(key)?.spec, claim: own.get(key) })] as const;
    }),
  );
  if (pass.adoption) takeOver(pass, kind, desired, observed, own);
  const window = fightWindow(pass.runtime.config.sweep.every);
  const steps = diff({
    kind,
    desired,
    observed,
    claims: [...own.values()],
    incumbents: others,
    markFor: (key, item) => pass.markFor(kind.name, key, item),
    fighting: (claim) => fightEnds(claim, pass.now, window) !== undefined,
  });
  return { steps, incumbents: others };
}

/** Claims on keys that the goal did not list: made earlier in this pass, or held by another subject. */
async function claimsOn<Spec>(pass: Pass, kind: Kind<Spec>, keys: string[]): Promise<Claim<Spec>[]> {
  const recent = keys.flatMap((key) => pass.latest<Spec>(kind.name, key) ?? []);
  if (!kind.contested) return recent;
  const unseen = keys.filter((key) => !pass.latest(kind.name, key));
  const stored = await pass.runtime.table.getMany<Claim<Spec>>(
    unseen.map((key) => ({ pk: pass.partition, sk: claimKey(kind.name, key) })),
  );
  return [...recent, ...stored.map(({ data }) => data)];
}
