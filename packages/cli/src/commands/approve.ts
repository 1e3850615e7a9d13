import { accountScope } from "@lanyard/engine/runtime";
import { approve as accept } from "@lanyard/operations/approve";
import { locateCluster } from "@lanyard/operations/locate";
import { fleetStatus } from "@lanyard/operations/status";
import { connect } from "../connect.ts";
import type { Common, Io } from "../io.ts";
import { Output } from "../output.ts";
import { presentFinding, printFindings, shortName } from "../present.ts";

/** With nothing named, it only lists what is waiting. */
export default async function approve(io: Io, options: Common & { all?: boolean; iam?: boolean }, cluster?: string) {
  const out = new Output(io);
  const runtime = await connect(io, options);
  const named = [
    cluster && (await locateCluster(runtime, cluster)),
    options.iam && accountScope(runtime, runtime.account),
  ];
  const held = (await fleetStatus(runtime)).findings.filter(({ approval }) => approval);
  const approved = held.filter(({ scope }) => options.all || named.includes(scope));
  const waiting = held.filter((finding) => !approved.includes(finding));
  await accept(runtime, approved);

  if (options.json) return out.json({ approved: approved.map(presentFinding), waiting: waiting.map(presentFinding) });
  for (const { scope, message } of approved) out.line(`Approved for ${shortName(runtime, scope)}: ${message}`, "green");
  out.section("Waiting for `lanyard approve <cluster>`, --iam or --all", waiting, () =>
    printFindings(out, runtime, waiting),
  );
  if (held.length === 0) out.line("Nothing is waiting for approval.");
}
