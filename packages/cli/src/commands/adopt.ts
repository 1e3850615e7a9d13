import { adopt } from "@lanyard/operations/ownership";
import type { Call } from "../io.ts";
import { parseNamespaces, parseSelection, printOwnershipResult } from "../ownership.ts";

export default async function run({ out, options, args, connect }: Call<"adopt">) {
  const connection = await connect();
  out.progress("Adopting");
  const named = parseSelection(options.iam, ...args);
  const selection = options.namespaces ? parseNamespaces(options.namespaces, named) : named;
  const result = await adopt(connection, selection, options.force);
  out.json(result);
  const code = printOwnershipResult(out, "Adopted", result);
  if (result.done.length + result.refused.length === 0)
    out.warn("Nothing that a tag or lanyard.yaml asks for is someone else's.");
  return code;
}
