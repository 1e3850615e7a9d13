import { recover as reclaim } from "@lanyard/operations/recover";
import { createTable, refuseOtherConfig, sync } from "@lanyard/operations/sync";
import { connect } from "../connect.ts";
import { type PlacedChange, printChanges } from "../diff.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { count, Output } from "../output.ts";
import { shortName } from "../present.ts";

export default async function recover(io: Io, options: Common) {
  const out = new Output(io);
  const changes: PlacedChange[] = [];
  // Never an empty configuration by default: the sweep that follows would revoke everything.
  const runtime = await connect(io, options, {
    config: "file",
    table: "unchecked",
    happened: (entry) => entry.type === "change" && changes.push({ scope: entry.scope, ...entry.change }),
  });
  await createTable(runtime);
  await refuseOtherConfig(runtime);
  out.progress("Reading marks");
  const { claims, failures } = await reclaim(runtime);
  const busy = await sync(runtime, { wait: io.wait, progress: out.progress });

  if (options.json) {
    out.json({ claims, changes, failures, busy });
  } else {
    printChanges(out, runtime, changes);
    for (const { scope, message } of failures)
      out.line(`${shortName(runtime, scope)} was not recovered: ${message}`, "red");
    out.line(`Recovered ${count(claims.length, "claim")}, then made ${count(changes.length, "change")}.`, "bold");
    if (failures.length + busy.length > 0) out.line("It is not finished. Run it again.", "red");
  }
  return failures.length + busy.length > 0 ? EXIT.error : EXIT.fine;
}
