import { releaseAccess, releaseIam } from "@lanyard/operations/ownership";
import { connect } from "../connect.ts";
import { printHandover, targetOf } from "../handover.ts";
import type { Common, Io } from "../io.ts";
import { Output } from "../output.ts";

type Options = Common & { iam?: string[] | true; force?: boolean };

export default async function release(io: Io, options: Options, cluster: string | undefined, principals: string[]) {
  const runtime = await connect(io, options);
  const target = await targetOf(runtime, options.iam, cluster, principals);
  const out = new Output(io);
  out.progress("Releasing");
  const result = await ("names" in target
    ? releaseIam(runtime, target.names)
    : releaseAccess(runtime, target.scope, target.subjects, { onlyLasting: !options.force }));
  const code = printHandover(out, runtime, options.json, "Released", result);
  if (result.done.length > 0)
    out.warn(
      "What was released still works. Remove the tags or lines of lanyard.yaml that ask for it, or they will show as conflicts.",
    );
  else if (result.refused.length === 0) out.warn("Lanyard owns none of it.");
  return code;
}
