import { callElevate } from "@lanyard/operations/elevations";
import { connectAsRequester, parseElevationId, printOutcome } from "../elevation.ts";
import type { Call } from "../io.ts";

export default async function run(call: Call<"denyElevation">) {
  const id = parseElevationId(call.args[0]);
  printOutcome(call.out, await callElevate(await connectAsRequester(call), { action: "deny", id }));
}
