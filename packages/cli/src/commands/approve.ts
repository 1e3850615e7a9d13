import { approve } from "@lanyard/operations/approve";
import type { Call } from "../io.ts";
import { presentFinding, printFindings, shortName } from "../present.ts";

/** With nothing named, it only lists what is waiting. */
export default async function run({ out, options, args, connect }: Call<"approve">) {
  const { approved, waiting } = await approve(await connect(), {
    cluster: args[0],
    iam: options.iam,
    all: options.all,
  });
  if (options.json) return out.json({ approved: approved.map(presentFinding), waiting: waiting.map(presentFinding) });
  for (const { scope, message } of approved) out.line(`Approved for ${shortName(out, scope)}: ${message}`, "green");
  out.section("Waiting for `lanyard approve <cluster>`, --iam or --all", waiting, () => printFindings(out, waiting));
  if (approved.length + waiting.length === 0) out.line("Nothing is waiting for approval.");
}
