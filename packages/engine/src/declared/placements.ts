import { sameData } from "@lanyard/core";
import { asPlaced, type Placements } from "@lanyard/core/config";
import type { Pass } from "../pass/pass.ts";
import { accountScope, type Runtime } from "../runtime.ts";

const keyOf = (runtime: Runtime) => ({ pk: accountScope(runtime, runtime.account), sk: "placements" });

export const readPlacements = async (runtime: Runtime): Promise<Placements> =>
  (await runtime.table.get<Placements>(keyOf(runtime)))?.data ?? {};

export async function savePlacements(pass: Pass, before: Placements, data: Placements): Promise<void> {
  if (!sameData(before, data)) await pass.put({ ...keyOf(pass.runtime), data });
}

/** So that a refused rename or move costs a role neither its grants nor its trust. */
export async function withPlacements(runtime: Runtime): Promise<Runtime> {
  if (!runtime.config.iam) return runtime;
  const config = asPlaced(runtime.config, await readPlacements(runtime), runtime.region);
  return config === runtime.config ? runtime : { ...runtime, config };
}
