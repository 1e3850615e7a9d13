/** What `adopt` and `release` work on, and how their results read. */

import { parseClusterArn, UserError } from "@lanyard/core";
import type { Runtime } from "@lanyard/engine/runtime";
import { locateCluster, locateMembers, refOf } from "@lanyard/operations/locate";
import type { Handover } from "@lanyard/operations/ownership";
import { describeChange, printDifference } from "./diff.ts";
import { EXIT, type ExitCode } from "./io.ts";
import type { Output } from "./output.ts";

export type Target = { names: string[] } | { scope: string; subjects: string[] };

/** Declared IAM, or principals on one cluster. An empty list means all. */
export async function targetOf(
  runtime: Runtime,
  iam: string[] | true | undefined,
  cluster: string | undefined,
  principals: string[],
): Promise<Target> {
  if (iam && !cluster) return { names: iam === true ? [] : iam };
  if (iam || !cluster) throw new UserError("Name either a cluster, or --iam.");
  const scope = await locateCluster(runtime, cluster);
  const home = parseClusterArn(scope)?.account ?? "";
  const subjects = new Set<string>();
  for (const ref of principals.map(refOf)) {
    for (const [subject] of await locateMembers(runtime, ref, home)) subjects.add(subject);
  }
  return { scope, subjects: [...subjects] };
}

export function printHandover(
  out: Output,
  runtime: Runtime,
  json: boolean | undefined,
  verb: string,
  result: Handover,
): ExitCode {
  const { done, refused } = result;
  if (json) {
    out.json(result);
  } else {
    for (const one of done) {
      out.line(`${verb} ${describeChange(runtime, one)}`, "green");
      printDifference(out, one);
    }
    for (const one of refused) {
      out.line(`Left ${describeChange(runtime, one)}: ${one.why}`, "red");
      printDifference(out, one);
    }
    if (done.length + refused.length === 0) out.line(`${verb} nothing.`);
  }
  return refused.length > 0 ? EXIT.error : EXIT.fine;
}
