/** The engine's only path to a write in IAM, EKS or Kubernetes. Observe mode and `lanyard plan` stop here. */

import type { Change } from "@lanyard/core";
import { attempt, type Failure } from "./kind.ts";
import type { Pass } from "./pass.ts";

export interface Proposal {
  job: string;
  change: Change;
  /** False in observe mode. */
  enforced: boolean;
  /** The history learns of it another way. */
  unrecorded?: boolean;
}

/** What came of a proposal: nothing when it was made. */
export type WriteResult = Failure | "withheld";

/** Has `write` make the changes that the mode allows, and records those that succeed. Gives a result for each. */
export async function applyChanges<T extends Proposal>(
  { runtime, scope, dry, records, history }: Pass,
  proposals: T[],
  write: (allowed: T[]) => Promise<Failure[]>,
): Promise<WriteResult[]> {
  const allowed = dry ? [] : proposals.filter(({ enforced }) => enforced);
  const written = allowed.length > 0 ? await write(allowed) : [];
  const failures = new Map(allowed.map((proposal, index) => [proposal, written[index]]));
  return proposals.map((proposal) => {
    const { job, change, enforced, unrecorded } = proposal;
    if (failures.has(proposal)) {
      if (!failures.get(proposal) && !unrecorded) history.add({ type: "change", change });
      return failures.get(proposal);
    }
    runtime.observer.onPlanned?.({ scope, ...change, enforced });
    if (enforced) records.outdated.add(job);
    return "withheld";
  });
}

/** The same for one change, whose `write` throws when it fails. */
export const applyChange = async (
  pass: Pass,
  proposal: Proposal,
  write: () => Promise<unknown>,
): Promise<WriteResult> => (await applyChanges(pass, [proposal], async () => [await attempt(write)]))[0];
