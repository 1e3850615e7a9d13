import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { messageOf } from "@lanyard/engine/errors";
import { fleetReport } from "@lanyard/operations/report";
import { connect } from "../connect.ts";
import type { Common, Io } from "../io.ts";
import { count, Output } from "../output.ts";
import { pageData } from "../report/data.ts";
import { pageOf } from "../report/page.ts";

export default async function report(io: Io, options: Common & { out: string }) {
  const out = new Output(io);
  const runtime = await connect(io, options, { table: "optional" });
  const data = pageData(runtime, await fleetReport(runtime, (cluster) => out.progress(`Reading ${cluster}`)));
  // It is a map of who can do what, so a new file is its owner's alone.
  await writeFile(resolve(io.cwd, options.out), await pageOf(data), { mode: 0o600 }).catch((error) => {
    throw new UserError(`${options.out} cannot be written: ${messageOf(error)}`);
  });
  for (const gap of data.gaps) out.warn(gap);
  const grants = count(data.access.length + data.workloads.length, "grant");
  out.line(`Wrote ${options.out}: ${count(data.clusters.length, "cluster")}, ${grants}.`);
}
