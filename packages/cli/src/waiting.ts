import { SECOND } from "@lanyard/core";
import { type Connection, isDeployed } from "@lanyard/operations/connect";
import type { Output } from "./output.ts";

export const IF_SLOW = "`lanyard sync` does the work from here, and `lanyard doctor` looks for the cause.";

export const showWaiting = (out: Output) => (waited: number) =>
  out.progress(`Waiting for Lanyard: ${Math.round(waited / SECOND)}s`);

export async function warnIfNotDeployed(out: Output, connection: Connection): Promise<void> {
  if (await isDeployed(connection)) return;
  out.warn(`No functions are running for the stage ${connection.stage}, so nothing changes until \`lanyard sync\`.`);
}
