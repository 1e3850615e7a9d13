import { formatTime, shell, UserError } from "@lanyard/core";
import type { Status } from "@lanyard/core/requests";
import { findUninstallRisks, type Risks, uninstall } from "@lanyard/operations/uninstall";
import { printChanges } from "../diff.ts";
import { type Call, EXIT } from "../io.ts";
import type { Output } from "../output.ts";
import { printOwnershipResult } from "../ownership.ts";
import { shortName, showWord } from "../present.ts";

/** Neither harm can be undone once the marks are gone, so both are refused before anything changes. */
function refuseLostAccess(out: Output, { heldByCaller, dueToEnd }: Risks, revoke: boolean): void {
  const atRisk = revoke ? heldByCaller : dueToEnd;
  if (atRisk.length === 0) return;
  const lineOf = (status: Status) =>
    `  ${shortName(out, status.principal)} ${showWord(status)} on ${shortName(out, status.cluster)}` +
    (status.until ? ` until ${formatTime(status.until)}` : "");
  const [harm, remedy] = revoke
    ? ["This would revoke your own access before it has finished:", "Sign in as an admin that Lanyard does not own"]
    : ["This access is due to end, and then never would:", "Revoke it or wait for it to end"];
  throw new UserError([harm, ...atRisk.map(lineOf), `${remedy}, or pass --force.`].join("\n"));
}

function refuseUnclaimed(out: Output, { unclaimed }: Risks): void {
  const lines = unclaimed.map(({ scope, resource }) => `  ${shortName(out, scope)}: ${resource}`);
  if (lines.length === 0) return;
  const harm = "The table has no claim for these, so they would stay for good:";
  throw new UserError([harm, ...lines, "Run `lanyard recover` first, or pass --force."].join("\n"));
}

export default async function run({ out, options, connect }: Call<"uninstall">) {
  const { keep, revoke = false, force, stage } = options;
  if (!keep && !revoke) {
    throw new UserError("Say what becomes of the access: --keep leaves it working for good, and --revoke removes it.");
  }
  const connection = await connect();
  if (!force) {
    const risks = await findUninstallRisks(connection);
    refuseUnclaimed(out, risks);
    refuseLostAccess(out, risks, revoke);
  }
  const result = await uninstall(connection, revoke, out.progress);
  const removed = connection.changes.filter(({ action }) => action !== "release");
  printChanges(out, removed);
  out.json({ ...result, removed });
  const code = printOwnershipResult(out, "Released", result);
  out.warn(
    code === EXIT.fine
      ? `The functions now change nothing. Remove the stack with \`terraform destroy\`, or with: ${shell`npx sst remove --stage ${stage}`}`
      : "The functions now change nothing. Mend the above and run this again before you remove the stack.",
  );
  return code;
}
