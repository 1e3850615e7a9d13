import { migratePods } from "@lanyard/operations/migrate-pods";
import type { Call } from "../io.ts";
import { shortName } from "../present.ts";

export default async function run({ out, options, args, connect }: Call<"migratePods">) {
  const connection = await connect({ table: "optional" });
  const { cluster, applied, moves, warnings } = await migratePods(connection, args[0], Boolean(options.apply));
  if (options.json) return out.json({ cluster, applied, moves, warnings });
  if (moves.length === 0) return out.line("No service account uses IRSA.");

  const rows = moves.map(({ workload, role, step, message }) => [workload, shortName(out, role), step, message]);
  out.table(["WORKLOAD", "ROLE", "STEP", ""], rows);
  for (const warning of warnings) out.warn(warning);
  if (!applied && moves.some(({ tags }) => tags)) out.line("Add --apply to take these steps.", "bold");
  else if (moves.some(({ step }) => step !== "left" && step !== "remove-irsa"))
    out.line("Run it again for the next step.", "bold");
}
