import { closeElevation, isOpen } from "@lanyard/core/elevation";
import type { BindingSpec } from "@lanyard/core/plan";
import { converge } from "../../converge/converge.ts";
import { Blocked } from "../../errors.ts";
import { readLiveClaims } from "../../state/items.ts";
import type { ClusterContext } from "../context.ts";
import { ELEVATION } from "../kinds/elevation.ts";
import { readTracked, recordTracked } from "./stored.ts";

const RECOVERED = { reason: "Ended", message: "`lanyard recover` ended it." } as const;

/** A lost or restored table cannot say which elevations were ended, so all of them are. Throws if a binding stays. */
export async function endAllElevations({ pass, kinds }: ClusterContext): Promise<void> {
  const { all } = await readTracked(pass);
  for (const one of all.filter(({ elevation }) => isOpen(elevation))) {
    one.elevation = { ...closeElevation(one.elevation, RECOVERED), state: "ended" };
    pass.requeue.add({ name: one.job, revokes: true });
  }
  await recordTracked(pass, all);
  const claims = await readLiveClaims<BindingSpec>(pass.runtime, pass.scope, ELEVATION);
  const outcomes = await converge(pass, kinds.elevation, { desired: [], claims, enforce: true });
  const problem = outcomes.find(({ verdict }) => verdict)?.verdict;
  if (problem) throw new Blocked(problem);
}
