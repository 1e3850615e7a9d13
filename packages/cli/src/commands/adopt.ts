import { adoptAccess, adoptIam } from "@lanyard/operations/ownership";
import { refuseOtherConfig } from "@lanyard/operations/sync";
import { connect } from "../connect.ts";
import { printHandover, targetOf } from "../handover.ts";
import type { Common, Io } from "../io.ts";
import { Output } from "../output.ts";

type Options = Common & { iam?: string[] | true; force?: boolean };

export default async function adopt(io: Io, options: Options, cluster: string | undefined, principals: string[]) {
  const { iam, force = false, json } = options;
  const runtime = await connect(io, options);
  await refuseOtherConfig(runtime);
  const target = await targetOf(runtime, iam, cluster, principals);
  const out = new Output(io);
  out.progress("Adopting");
  const result = await ("names" in target
    ? adoptIam(runtime, target.names, force)
    : adoptAccess(runtime, target.scope, target.subjects, force));
  const code = printHandover(out, runtime, json, "Adopted", result);
  if (result.done.length + result.refused.length === 0)
    out.warn("Nothing that a tag or lanyard.yaml asks for is someone else's.");
  return code;
}
