import { formatTime } from "@lanyard/core";
import { who } from "@lanyard/operations/who";
import { formatCsv } from "../csv.ts";
import { type Call, EXIT } from "../io.ts";
import { formatOptionalTime, shortCaller, shortName, shortSource, showWord } from "../present.ts";
import { parsePastTime } from "../typed.ts";

const COLUMNS = ["principal", "kind", "word", "via", "owner", "source", "requestedBy", "until", "note"];

export default async function run({ io, out, options, args: [typed], connect }: Call<"who">) {
  const at = options.at === undefined ? undefined : parsePastTime("--at", options.at, io.now());
  const connection = await connect({ table: at === undefined ? "optional" : "required" });
  out.progress(`Reading ${typed}`);
  const { cluster, notes, unread, completeFrom, access: found } = await who(connection, typed, at);
  const access = found.map((one) => ({ ...one, until: formatOptionalTime(one.until) }));
  const code = unread.length > 0 ? EXIT.error : EXIT.fine;

  if (options.json || options.format === "json") {
    const known = { at: formatOptionalTime(at), completeFrom: formatOptionalTime(completeFrom) };
    out.json({ cluster, ...known, access, complete: notes.length === 0, notes });
    return code;
  }
  if (options.csv || options.format === "csv") {
    out.progress();
    io.stdout.write(formatCsv(COLUMNS, access));
  } else if (access.length === 0) {
    out.line(unread.length > 0 ? "No access was found in what could be read." : "No access was found.");
  } else {
    if (at !== undefined) out.line(`Granted on ${shortName(out, cluster)} at ${formatTime(at)}`, "bold");
    out.table(
      ["PRINCIPAL", "ACCESS", "VIA", "UNTIL", "SOURCE", "REQUESTED BY", "NOTE"],
      access.map((one) => [
        shortName(out, one.principal),
        showWord(one),
        one.via,
        one.until,
        one.source ? shortSource(one.source) : ["yellow", "not Lanyard's"],
        shortCaller(out, one.requestedBy),
        one.note,
      ]),
    );
  }
  for (const note of notes) out.warn(note);
  return code;
}
