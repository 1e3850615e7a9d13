import { entryWords } from "@lanyard/core/plan";
import { formatWord } from "@lanyard/core/requests";
import { underLease } from "@lanyard/operations/leased";
import { locateCluster, readySite, viewOf } from "@lanyard/operations/locate";
import { type Move, migrateEntries } from "@lanyard/operations/migrate-entries";
import { connect } from "../connect.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { count, Output } from "../output.ts";

function print(out: Output, moves: Move[], notes: string[], applied: boolean) {
  for (const { row, state, principal, entry, why } of moves) {
    const label = (state === "planned" ? "to move" : state).padEnd(7);
    const gives = entry && entryWords(entry).words.map(formatWord).join(" ");
    if (why) out.line(`  ${label}  ${row.arn}: ${why}`, state === "failed" ? "red" : "yellow");
    else out.line(`  ${label}  ${principal}: ${entry?.type} ${gives}`.trimEnd(), "green");
  }
  for (const note of notes) out.line(note, "yellow");
  const moving = moves.filter(({ why }) => !why).length;
  const summary = `${count(moving, "row")} ${applied ? "moved" : "to move"}, ${moves.length - moving} left.`;
  out.line(applied || moving === 0 ? summary : `${summary} Add --apply to act.`, "bold");
}

export default async function accessEntries(io: Io, options: Common & { apply?: boolean }, typed: string) {
  const out = new Output(io);
  const runtime = await connect(io, options, { table: options.apply ? "required" : "optional" });
  const cluster = await locateCluster(runtime, typed);
  const { moves, notes } = options.apply
    ? await underLease(runtime, cluster, async (pass) => migrateEntries(await readySite(pass), io.wait))
    : await migrateEntries(await viewOf(runtime, cluster), io.wait);
  if (options.json) out.json({ cluster, applied: Boolean(options.apply), moves, notes });
  else print(out, moves, notes, Boolean(options.apply));
  return moves.some(({ state }) => state === "failed") ? EXIT.error : EXIT.fine;
}
