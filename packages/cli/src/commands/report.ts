import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { readFleetReport } from "@lanyard/operations/report";
import type { Call } from "../io.ts";
import { count } from "../output.ts";
import { buildPageData } from "../report/data.ts";
import { renderPage } from "../report/page.ts";

export default async function run({ io, out, options, connect }: Call<"report">) {
  const fleet = await readFleetReport(await connect({ table: "optional" }), (cluster) =>
    out.progress(`Reading ${cluster}`),
  );
  const data = buildPageData(out, fleet, options.stage, io.now());
  // It is a map of who can do what, so a new file is its owner's alone.
  await writeFile(resolve(io.cwd, options.out), await renderPage(data), { mode: 0o600 }).catch((error) => {
    throw new UserError(`${options.out} cannot be written: ${error.message}`);
  });
  for (const gap of data.gaps) out.warn(gap);
  const grants = count(data.access.length + data.workloads.length, "grant");
  out.line(`Wrote ${options.out}: ${count(data.clusters.length, "cluster")}, ${grants}.`);
}
