import { entryWords } from "@lanyard/core/plan";
import { formatWord } from "@lanyard/core/requests";
import { migrateEntries } from "@lanyard/operations/migrate-entries";
import { type Call, EXIT } from "../io.ts";
import { count } from "../output.ts";

export default async function run({ out, options, args, connect }: Call<"migrateEntries">) {
  const connection = await connect({ table: options.apply ? "required" : "optional" });
  const result = await migrateEntries(connection, args[0], Boolean(options.apply));
  const { moves, notes, applied } = result;
  out.json(result);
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
  return moves.some(({ state }) => state === "failed") ? EXIT.error : EXIT.fine;
}
