import { SECOND, UserError } from "@lanyard/core";
import { type Connection, isDeployed } from "@lanyard/operations/connect";
import type { Output } from "./output.ts";

export const IF_SLOW = "`lanyard sync` does the work from here, and `lanyard doctor` looks for the cause.";

export const showWaiting = (out: Output) => (waited: number) =>
  out.progress(`Waiting for Lanyard: ${Math.round(waited / SECOND)}s`);

/** A caller in an enrolled account can write tags there, but the answers are in a table that it cannot see. */
export function refuseBlindWait({ hasTable, account }: Connection, wait?: boolean): void {
  if (hasTable || !wait) return;
  throw new UserError(
    `--wait reads Lanyard's table, which is not in account ${account}. Leave it out. No tag was changed.`,
  );
}

export async function warnIfNotDeployed(out: Output, connection: Connection): Promise<void> {
  if (!connection.hasTable || (await isDeployed(connection))) return;
  out.warn(`No functions are running for the stage ${connection.stage}, so nothing changes until \`lanyard sync\`.`);
}
