import { gunzipSync } from "node:zlib";
import { formatDuration, formatTime, principalKeyOfRef, UserError } from "@lanyard/core";
import { resultEvents } from "@lanyard/engine/aws/publish";
import type { Runtime } from "@lanyard/engine/runtime";
import type { HistoryEntry } from "@lanyard/engine/state/history";
import { fleetHistory } from "@lanyard/operations/history";
import { homesOf, locateCluster, locateMembers, refOf } from "@lanyard/operations/locate";
import { connect } from "../connect.ts";
import { csvOf } from "../csv.ts";
import { briefDifference, describeChange } from "../diff.ts";
import type { Common, Io } from "../io.ts";
import { Output } from "../output.ts";
import { resourceOf, shortCaller, shortName, wordOf } from "../present.ts";
import { pastTimeIn } from "../typed.ts";

type Options = Common & { since?: string; until?: string; principal?: string; documents?: boolean; csv?: boolean };

const contentOf = (gzip: string): unknown => JSON.parse(gunzipSync(Buffer.from(gzip, "base64")).toString());

function summarize(runtime: Runtime, entry: HistoryEntry): [event: string, what: string, by?: string] {
  switch (entry.type) {
    case "request":
    case "withdrawn": {
      const { status } = entry;
      const what = `${shortName(runtime, status.principal)} ${wordOf(status)}`;
      if (entry.type === "withdrawn") return [status.state === "granted" ? "revoked" : "withdrawn", what, entry.by];
      // Time ends a grant, and not whoever asked for it.
      if (status.state === "expired") return ["expired", what];
      const end = status.until ? ` until ${formatTime(status.until)}` : "";
      return [
        status.state,
        `${what}${end}${status.reason === "InPlace" ? "" : ` (${status.reason})`}`,
        status.requestedBy,
      ];
    }
    case "change":
      return [
        entry.change.drift ? "repaired" : `${entry.change.action}d`,
        describeChange(runtime, entry.change) + briefDifference(entry.change),
        entry.change.by,
      ];
    case "renewal":
      return ["renewed", `${shortName(runtime, entry.principal)} until ${formatTime(entry.until)}`, entry.by];
    case "finding": {
      const about = [entry.finding.reason, resourceOf(runtime, entry.finding)].filter(Boolean);
      return ["found", `${about.join(", ")}: ${entry.finding.message}`];
    }
    case "approval":
      return ["approved", entry.finding.message, entry.by];
    case "cluster":
      return [entry.state, "the cluster"];
    case "document":
      return ["kept", `${entry.key}: ${JSON.stringify(contentOf(entry.gzip))}`];
  }
}

/** In the form of the result events. */
function present(runtime: Runtime, entry: HistoryEntry) {
  if (entry.type !== "document") return resultEvents(runtime, [entry]).map(({ type, detail }) => ({ type, ...detail }));
  const { scope, at, kind, key, gzip } = entry;
  return [{ type: "Document Kept", scope, at: formatTime(at), kind, key, content: contentOf(gzip) }];
}

/** A role or user need not exist any more. A group or permission set stands for its members of today. */
async function subjectsOf(runtime: Runtime, typed: string, scope?: string): Promise<string[]> {
  const ref = refOf(typed);
  const homes = homesOf(runtime, ref, scope);
  const subject = principalKeyOfRef(ref, homes[0]);
  return subject ? [subject] : (await locateMembers(runtime, ref, ...homes)).map(([member]) => member);
}

export default async function history(io: Io, options: Options, cluster?: string) {
  const out = new Output(io);
  const [since, until] = (["since", "until"] as const).map((flag) => {
    const typed = options[flag];
    return typed === undefined ? undefined : pastTimeIn(`--${flag}`, typed, io.now());
  });
  if (since && until && until < since) throw new UserError("--until is earlier than --since.");
  const runtime = await connect(io, options);
  const scope = cluster && (await locateCluster(runtime, cluster, { orDeleted: true }));
  const subjects = options.principal === undefined ? undefined : await subjectsOf(runtime, options.principal, scope);
  out.progress("Reading the history");
  const all = await fleetHistory(runtime, { scope, subjects, since, until });
  const entries = all.filter(({ type }) => options.documents || type !== "document");
  // It says so if the name is misspelt.
  if (options.principal && entries.length === 0 && !since && !until && !scope)
    await locateMembers(runtime, refOf(options.principal), ...homesOf(runtime, refOf(options.principal)));

  const keptFor = formatDuration(runtime.config.history.keep);
  if (options.json) return out.json({ keptFor, history: entries.flatMap((entry) => present(runtime, entry)) });
  const rows = entries.map((entry) => {
    const [event, what, by] = summarize(runtime, entry);
    return { time: formatTime(entry.at), scope: entry.scope.replace(/:role\/.*/, ":root"), event, what, by };
  });
  if (options.csv) {
    out.progress();
    io.stdout.write(csvOf(["time", "scope", "event", "what", "by"], rows));
  } else if (rows.length === 0) {
    out.line("Nothing is recorded for that.");
  } else {
    out.table(
      ["TIME", "WHERE", "EVENT", "BY", "WHAT"],
      rows.map((row) => [row.time, shortName(runtime, row.scope), row.event, shortCaller(runtime, row.by), row.what]),
    );
  }
  out.warn(`History is kept for ${keptFor} (history.keep in lanyard.yaml).`);
}
