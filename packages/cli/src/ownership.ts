/** What `adopt` and `release` work on, and how their results read. */

import { UserError } from "@lanyard/core";
import type { OwnershipResult } from "@lanyard/operations/ownership";
import { describeChange, printDifference } from "./diff.ts";
import { EXIT } from "./io.ts";
import type { Output } from "./output.ts";
import { parsePrincipal } from "./typed.ts";

export function parseSelection(iam: string[] | true | undefined, cluster?: string, principals: string[] = []) {
  if (iam && !cluster) return { iam: iam === true ? [] : iam };
  if (iam || !cluster) throw new UserError("Name either a cluster, or --iam.");
  return { cluster, principals: principals.map(parsePrincipal) };
}

export function parseNamespaces(namespaces: string[] | true, selection: ReturnType<typeof parseSelection>) {
  if (!selection.cluster || selection.principals.length > 0)
    throw new UserError("--namespaces goes with a cluster, and with no principals.");
  const names = namespaces === true ? [] : namespaces.map((name) => name.trim().toLowerCase());
  return { cluster: selection.cluster, namespaces: names };
}

export function printOwnershipResult(out: Output, verb: string, result: OwnershipResult) {
  const { done, refused } = result;
  for (const one of done) {
    out.line(`${one.kind === "finalizer" ? "Lifted" : verb} ${describeChange(out, one)}`, "green");
    printDifference(out, one);
  }
  for (const one of refused) {
    out.line(`Left ${describeChange(out, one)}: ${one.why}`, "red");
    printDifference(out, one);
  }
  if (done.length + refused.length === 0) out.line(`${verb} nothing.`);
  return refused.length > 0 ? EXIT.error : EXIT.fine;
}
