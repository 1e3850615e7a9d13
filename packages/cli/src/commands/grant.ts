import { formatTime } from "@lanyard/core";
import { presentStatus } from "@lanyard/core/requests";
import { grant, waitForGrant } from "@lanyard/operations/grant";
import { type Call, EXIT } from "../io.ts";
import { presentTagChanges, printRequests, printTagChanges, shortName, shortSource, showWord } from "../present.ts";
import { parseDurationFlag, parseGrantEnd, parsePrincipal, parseWordArguments } from "../typed.ts";
import { IF_SLOW, refuseBlindWait, showWaiting, warnIfNotDeployed } from "../waiting.ts";

export default async function run({ io, out, options, args, connect }: Call<"grant">) {
  const [principal, cluster, typed] = args;
  const [ref, words, until] = [parsePrincipal(principal), parseWordArguments(typed), parseGrantEnd(options, io.now())];
  const timeout = parseDurationFlag("--timeout", options.timeout);
  const connection = await connect({ longestWait: timeout, table: "unlessEnrolled" });
  refuseBlindWait(connection, options.wait);
  const granted = await grant(connection, ref, cluster, words, until);
  const { retagged, outlasting } = granted;
  const { name, enforced } = granted.cluster;
  printTagChanges(out, retagged);
  if (!enforced) out.warn(`${name} is in observe mode, so the tag will change nothing yet.`);
  for (const one of outlasting) {
    const end = one.until ? `until ${formatTime(one.until)}` : "with no end";
    out.warn(
      `${shortName(out, one.principal)} also has ${showWord(one)} ${end}, by ${shortSource(one.source)}, which outlasts this.`,
    );
  }
  await warnIfNotDeployed(out, connection);
  if (!options.wait) {
    out.json({ retagged: retagged.map(presentTagChanges) });
    const howToKnow = connection.hasTable ? "; --wait waits for that" : "";
    if (enforced) out.line(`It begins when Lanyard has acted${howToKnow}.`, "dim");
    return EXIT.fine;
  }

  const { requests, timedOut } = await waitForGrant(connection, granted, { timeout, progress: showWaiting(out) });
  out.json({ retagged: retagged.map(presentTagChanges), requests: requests.map(presentStatus), timedOut });
  printRequests(out, requests);
  if (timedOut) out.warn(`It is not granted after ${options.timeout}. The tag stays. ${IF_SLOW}`);
  return !timedOut && requests.every(({ state }) => state === "granted") ? EXIT.fine : EXIT.error;
}
