import { viewOf } from "@lanyard/operations/locate";
import { migratePods } from "@lanyard/operations/migrate-pods";
import { connect } from "../connect.ts";
import type { Common, Io } from "../io.ts";
import { Output } from "../output.ts";
import { shortName } from "../present.ts";

export default async function podIdentity(
  io: Io,
  { apply = false, ...options }: Common & { apply?: boolean },
  typed: string,
) {
  const out = new Output(io);
  const runtime = await connect(io, options, { table: "optional" });
  const site = await viewOf(runtime, typed);
  const moves = await migratePods(site, apply);
  if (options.json) return out.json({ cluster: site.cluster.arn, applied: apply, moves });
  if (moves.length === 0) return out.line("No service account uses IRSA.");

  out.table(
    ["WORKLOAD", "ROLE", "STEP", ""],
    moves.map(({ workload, role, step, message }) => [workload, shortName(runtime, role), step, message]),
  );
  if (!apply && moves.some(({ tags }) => tags)) out.line("Add --apply to take these steps.", "bold");
  else if (moves.some(({ step }) => step !== "left" && step !== "remove-irsa"))
    out.line("Run it again for the next step.", "bold");
}
