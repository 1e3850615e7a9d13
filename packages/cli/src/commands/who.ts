import { formatTime } from "@lanyard/core";
import { locateCluster, viewOf } from "@lanyard/operations/locate";
import { rosterOf } from "@lanyard/operations/who";
import { rosterAt } from "@lanyard/operations/who-was";
import { connect } from "../connect.ts";
import { csvOf } from "../csv.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";
import { shortCaller, shortName, shortSource, timeOrNothing, wordOf } from "../present.ts";
import { pastTimeIn } from "../typed.ts";

type Options = Common & { at?: string; format: "table" | "json" | "csv"; csv?: boolean };

const COLUMNS = ["principal", "kind", "word", "via", "owner", "source", "requestedBy", "until", "note"];

export default async function who(io: Io, options: Options, typed: string) {
  const out = new Output(io);
  const at = options.at === undefined ? undefined : pastTimeIn("--at", options.at, io.now());
  const runtime = await connect(io, options, { table: at === undefined ? "optional" : "required" });
  const cluster = await locateCluster(runtime, typed, { orDeleted: at !== undefined });
  out.progress(`Reading ${shortName(runtime, cluster)}`);
  const past = at === undefined ? undefined : await rosterAt(runtime, cluster, at);
  const { notes, unread, access: found } = past ?? (await rosterOf(await viewOf(runtime, cluster)));
  const access = found.map((one) => ({ ...one, until: timeOrNothing(one.until) }));
  const code = unread.length > 0 ? EXIT.error : EXIT.fine;

  if (options.json || options.format === "json") {
    const known = { at: timeOrNothing(at), completeFrom: timeOrNothing(past?.completeFrom) };
    out.json({ cluster, ...known, access, complete: notes.length === 0, notes });
    return code;
  }
  if (options.csv || options.format === "csv") {
    out.progress();
    io.stdout.write(csvOf(COLUMNS, access));
  } else if (access.length === 0) {
    out.line(unread.length > 0 ? "No access was found in what could be read." : "No access was found.");
  } else {
    if (at !== undefined) out.line(`Granted on ${shortName(runtime, cluster)} at ${formatTime(at)}`, "bold");
    out.table(
      ["PRINCIPAL", "ACCESS", "VIA", "UNTIL", "SOURCE", "REQUESTED BY", "NOTE"],
      access.map((one) => [
        shortName(runtime, one.principal),
        wordOf(one),
        one.via,
        one.until,
        one.source ? shortSource(one.source) : ["yellow", "not Lanyard's"],
        shortCaller(runtime, one.requestedBy),
        one.note,
      ]),
    );
  }
  for (const note of notes) out.warn(note);
  return code;
}
