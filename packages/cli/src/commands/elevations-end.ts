import { callElevate, waitWhile } from "@lanyard/operations/elevations";
import { connectAsRequester, parseElevationId, printOutcome } from "../elevation.ts";
import { type Call, EXIT } from "../io.ts";
import { parseDurationFlag } from "../typed.ts";
import { showWaiting } from "../waiting.ts";

export default async function run(call: Call<"endElevation">) {
  const { out, options, args } = call;
  const waiting = { timeout: parseDurationFlag("--timeout", options.timeout), progress: showWaiting(out) };
  const requester = await connectAsRequester(call);
  const ending = await callElevate(requester, { action: "end", id: parseElevationId(args[0]) });
  const elevation = options.wait ? await waitWhile(requester, "granted", ending, waiting) : ending;
  printOutcome(out, elevation);
  if (!options.wait || elevation.state !== "granted") return EXIT.fine;
  out.warn(`The access is still there after ${options.timeout}.`);
  return EXIT.error;
}
