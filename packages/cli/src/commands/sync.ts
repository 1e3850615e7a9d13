import { isFailure } from "@lanyard/core";
import { presentStatus } from "@lanyard/engine/aws/publish";
import { fleetStatus } from "@lanyard/operations/status";
import { createTable, sync as syncAll } from "@lanyard/operations/sync";
import { connect } from "../connect.ts";
import { type PlacedChange, printChanges, tally } from "../diff.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";
import { presentFinding, printTroubles, shortName } from "../present.ts";

export default async function sync(io: Io, options: Common & { createTable?: boolean }) {
  const out = new Output(io);
  const changes: PlacedChange[] = [];
  const runtime = await connect(io, options, {
    config: "file",
    table: options.createTable ? "unchecked" : "required",
    happened: (entry) => entry.type === "change" && changes.push({ scope: entry.scope, ...entry.change }),
  });
  if (options.createTable) await createTable(runtime);
  const busy = await syncAll(runtime, {
    wait: io.wait,
    progress: (scope) => out.progress(`${changes.length} changed; working on ${shortName(runtime, scope)}`),
  });

  const { requests, findings } = await fleetStatus(runtime);
  const refusals = requests.filter(({ state }) => state !== "granted" && state !== "expired");
  const failed = busy.length > 0 || [...refusals, ...findings].some(({ reason }) => isFailure(reason));
  const summary = tally(changes);
  if (options.json) {
    out.json({ changes, summary, refusals: refusals.map(presentStatus), findings: findings.map(presentFinding), busy });
  } else {
    printChanges(out, runtime, changes);
    printTroubles(out, runtime, refusals, findings);
    for (const scope of busy) out.line(`Another process holds the lease on ${shortName(runtime, scope)}.`, "red");
    const counts = `${summary.create} created, ${summary.update} updated, ${summary.delete} deleted${summary.release > 0 ? `, ${summary.release} released` : ""}`;
    out.line(failed ? `Sync incomplete: ${counts}. Mend the above, and run it again.` : `Synced: ${counts}.`, "bold");
  }
  return failed ? EXIT.error : EXIT.fine;
}
