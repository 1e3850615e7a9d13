/** Brings a batch of principals into line on one cluster. */

import { granted, type Verdict } from "@lanyard/core";
import { type Decision, decide, grantsHeldBy, grantsOf, keepGrant, type Lookup } from "@lanyard/core/policy";
import { firstEnd } from "@lanyard/core/requests";
import { inParallel, together } from "../async.ts";
import { readPrincipal } from "../aws/iam.ts";
import { explain } from "../errors.ts";
import type { Records } from "../state/records.ts";
import { provideAccess } from "./access.ts";
import { readAskers, recordAnswers } from "./answers.ts";
import { endExpired } from "./expire.ts";
import { keepForNodes } from "./nodes.ts";
import type { Site } from "./site.ts";
import { reportUnreadable } from "./unreadable.ts";
import { Want } from "./want.ts";
import { provideWorkloads } from "./workloads.ts";

const HELD = granted("RemovalHeld", "A change of configuration ends this, and is waiting for approval.");

export function decideFor(site: Site, subject: string, lookup: Lookup, { claims, memory }: Records): Decision {
  const { pass, settings, asks } = site;
  return decide({ config: pass.runtime.config, settings, asks, subject, lookup, claims, memory, now: pass.now });
}

export function holdOverruled(decision: Decision): void {
  for (const grant of decision.endedByConfig) keepGrant(decision, grant, HELD);
}

async function rule(site: Site, subject: string, lookup: Lookup) {
  const records = await site.pass.stored(subject);
  const decision = decideFor(site, subject, lookup, records);
  if (site.record.holding) holdOverruled(decision);
  await keepForNodes(site, subject, decision, grantsHeldBy(lookup, records.claims));
  const want = new Want(subject, decision.principal, grantsOf(decision), await site.pass.claims(subject));
  return { decision, want };
}

async function provide(site: Site, wants: Want[]) {
  if (site.pass.dry) {
    // Reads need no order, and an event may be waiting for this chunk of a sweep to end.
    await together([provideAccess(site, wants), provideWorkloads(site, wants)]);
  } else {
    await provideAccess(site, wants);
    await provideWorkloads(site, wants);
  }
}

/** Without `known`, it asks IAM about each principal afresh. */
export async function serve(site: Site, subjects: string[], known?: Map<string, Lookup>): Promise<void> {
  const { pass } = site;
  const unreadable = new Map<string, Verdict>();
  const lookUp = async (subject: string) => {
    try {
      return [[subject, known?.get(subject) ?? (await readPrincipal(pass.runtime, subject, pass.aws))] as const];
    } catch (error) {
      unreadable.set(subject, explain(error));
      return [];
    }
  };
  // The pass keeps the records, so reading them beside IAM saves a round trip.
  const [lookups] = await together([inParallel(subjects, lookUp), inParallel(subjects, pass.stored)]);
  for (const subject of subjects) pass.cover(subject);

  // Time ends a grant even where nothing else may be decided or changed.
  await endExpired(site, site.enforce ? [...unreadable.keys()] : subjects);
  await inParallel(unreadable, async ([subject, problem]) => {
    await reportUnreadable(site, subject, decideFor(site, subject, "missing", await pass.stored(subject)), problem);
  });

  const rulings = await inParallel(lookups.flat(), ([subject, lookup]) => rule(site, subject, lookup));
  const wants = rulings.map(({ want }) => want);
  await together([
    provide(site, wants),
    inParallel(rulings, ({ decision, want }) => readAskers(site, decision, want.subject)),
  ]);
  await inParallel(rulings, ({ decision, want }) => recordAnswers(site, decision, want));

  for (const { decision, want } of rulings) {
    pass.alarm(want.subject, decision.timeLimits.reopensAt);
    pass.alarm(want.subject, firstEnd(decision.answers.filter(({ until = 0 }) => until > pass.now)));
  }
  await inParallel(subjects, async (subject) => {
    for (const { grants } of await pass.claims(subject)) for (const { until } of grants) pass.alarm(subject, until);
  });
}
