import { digestOfTerms } from "@lanyard/core/elevation";
import { callElevate } from "@lanyard/operations/elevations";
import { connectAsRequester, describeTerms, parseElevationId, printOutcome } from "../elevation.ts";
import { type Call, EXIT } from "../io.ts";

export default async function run(call: Call<"approveElevation">) {
  const { io, out, options, args } = call;
  const id = parseElevationId(args[0]);
  const requester = await connectAsRequester(call);
  const stored = await callElevate(requester, { action: "list", id });
  const ask = !options.yes && stored.state === "pending" ? io.ask : undefined;
  // Beside the question, so that it is seen even when the result is piped.
  for (const line of describeTerms(out, stored)) ask ? out.warn(line) : out.line(line);
  if (ask && !/^y(es)?$/i.test((await ask("Approve? [y/N] ")).trim())) {
    out.warn("Not approved. The request stays open.");
    return EXIT.error;
  }
  printOutcome(out, await callElevate(requester, { action: "approve", id, shown: digestOfTerms(stored) }));
  return EXIT.fine;
}
