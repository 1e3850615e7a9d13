import { formatTime, UserError } from "@lanyard/core";
import type { Status } from "@lanyard/core/requests";
import type { Runtime } from "@lanyard/engine/runtime";
import { uninstall as leave, type Risks, risksOfLeaving } from "@lanyard/operations/uninstall";
import { connect } from "../connect.ts";
import { type PlacedChange, printChanges } from "../diff.ts";
import { printHandover } from "../handover.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";
import { shortName, wordOf } from "../present.ts";

type Options = Common & { keep?: boolean; revoke?: boolean; force?: boolean };

/** Neither harm can be undone once the marks are gone, so both are refused before anything changes. */
function refuseHarm(runtime: Runtime, { heldByCaller, dueToEnd }: Risks, revoke: boolean): void {
  const atRisk = revoke ? heldByCaller : dueToEnd;
  if (atRisk.length === 0) return;
  const lineOf = (status: Status) =>
    `  ${shortName(runtime, status.principal)} ${wordOf(status)} on ${shortName(runtime, status.cluster)}` +
    (status.until ? ` until ${formatTime(status.until)}` : "");
  const [harm, remedy] = revoke
    ? ["This would revoke your own access before it has finished:", "Sign in as an admin that Lanyard does not own"]
    : ["This access is due to end, and then never would:", "Revoke it or wait for it to end"];
  throw new UserError([harm, ...atRisk.map(lineOf), `${remedy}, or pass --force.`].join("\n"));
}

function refuseUnclaimed(runtime: Runtime, { unclaimed }: Risks): void {
  const lines = unclaimed.map(({ scope, resource }) => `  ${shortName(runtime, scope)}: ${resource}`);
  if (lines.length === 0) return;
  const harm = "The table has no claim for these, so they would stay for good:";
  throw new UserError([harm, ...lines, "Run `lanyard recover` first, or pass --force."].join("\n"));
}

export default async function uninstall(io: Io, options: Options) {
  const { keep, revoke = false, force, json, stage } = options;
  if (!keep && !revoke) {
    throw new UserError("Say what becomes of the access: --keep leaves it working for good, and --revoke removes it.");
  }
  const out = new Output(io);
  const removed: PlacedChange[] = [];
  const runtime = await connect(io, options, {
    happened: (entry) =>
      entry.type === "change" &&
      entry.change.action !== "release" &&
      removed.push({ scope: entry.scope, ...entry.change }),
  });
  if (!force) {
    const risks = await risksOfLeaving(runtime);
    refuseUnclaimed(runtime, risks);
    refuseHarm(runtime, risks, revoke);
  }
  const result = { ...(await leave(runtime, revoke, { wait: io.wait, progress: out.progress })), removed };
  if (!json) printChanges(out, runtime, removed);
  const code = printHandover(out, runtime, json, "Released", result);
  out.warn(
    code === EXIT.fine
      ? `The functions now change nothing. Remove the stack with: npx sst remove --stage ${stage}`
      : "The functions now change nothing. Mend the above and run this again before you remove the stack.",
  );
  return code;
}
