import { SECOND } from "@lanyard/core";
import type { Runtime } from "@lanyard/engine/runtime";
import { DEPLOYMENT, type DeploymentRecord } from "@lanyard/engine/state/fleet";
import type { Io } from "./io.ts";
import { Output } from "./output.ts";

export interface Waiting {
  wait?: boolean;
  timeout: string;
}

export const IF_SLOW = "`lanyard sync` does the work from here, and `lanyard doctor` looks for the cause.";

/** Looks once a second until it is done, or the time is up. True if it was done. */
export async function waitUntil(io: Io, timeout: number, isDone: () => Promise<boolean>): Promise<boolean> {
  const [out, start] = [new Output(io), io.now()];
  while (!(await isDone())) {
    if (io.now() - start >= timeout) return false;
    out.progress(`Waiting for Lanyard: ${Math.round((io.now() - start) / SECOND)}s`);
    await io.wait(SECOND);
  }
  return true;
}

/** A tag does nothing by itself. */
export async function warnIfNotDeployed(out: Output, { table, stage }: Runtime): Promise<void> {
  const deployed = (await table.get<DeploymentRecord>(DEPLOYMENT))?.data;
  if (!deployed || deployed.uninstalled)
    out.warn(`No functions are running for the stage ${stage}, so nothing changes until \`lanyard sync\`.`);
}
