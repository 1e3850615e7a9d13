import { formatTime, isPassing } from "@lanyard/core";
import { formatSource, type Status } from "@lanyard/core/requests";
import { inParallel } from "@lanyard/engine/async";
import { presentStatus } from "@lanyard/engine/aws/publish";
import { recordsIn } from "@lanyard/engine/state/records";
import { isAmong, grant as writeTags } from "@lanyard/operations/grant";
import { refOf, viewOf } from "@lanyard/operations/locate";
import { IF_SLOW, type Waiting, waitUntil, warnIfNotDeployed } from "../await.ts";
import { connect } from "../connect.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";
import { presentRetagging, printRequests, printRetagging, shortName, shortSource, wordOf } from "../present.ts";
import { durationIn, endIn, wordsIn } from "../typed.ts";

type Options = Common & Waiting & { for?: string; until?: string };

export default async function grant(io: Io, options: Options, principal: string, cluster: string, typed: string[]) {
  const out = new Output(io);
  const [ref, words, until] = [refOf(principal), wordsIn(typed), endIn(options, io.now())];
  const timeout = durationIn("--timeout", options.timeout);
  const runtime = await connect(io, options);
  const site = await viewOf(runtime, cluster);
  const { retagged, subjects, sources, outlasting } = await writeTags(site, ref, words, until);
  if (!options.json) printRetagging(out, runtime, retagged);
  if (!site.enforce) out.warn(`${site.cluster.name} is in observe mode, so the tag will change nothing yet.`);
  for (const one of outlasting) {
    const end = one.until ? `until ${formatTime(one.until)}` : "with no end";
    out.warn(
      `${shortName(runtime, one.principal)} also has ${wordOf(one)} ${end}, by ${shortSource(one.source)}, which outlasts this.`,
    );
  }
  await warnIfNotDeployed(out, runtime);
  if (!options.wait) {
    if (options.json) out.json({ retagged: retagged.map(presentRetagging) });
    else if (site.enforce) out.line("It begins when Lanyard has acted; --wait waits for that.", "dim");
    return EXIT.fine;
  }

  let requests: Status[] = [];
  const answered = await waitUntil(io, timeout, async () => {
    const items = await inParallel(subjects, (subject) => runtime.table.ofSubject(site.cluster.arn, subject));
    requests = [...recordsIn(items.flat()).statuses.values()].filter(
      (status) => sources.map(formatSource).includes(status.source) && isAmong(words, status),
    );
    // The rules allow it, so a denial or a removal is the answer to an earlier tag.
    const isFinal = ({ state, reason }: Status) =>
      !isPassing(reason) && state !== "denied" && reason !== "RemovalPending";
    return requests.filter(isFinal).length >= subjects.length * words.length;
  });

  if (options.json)
    out.json({ retagged: retagged.map(presentRetagging), requests: requests.map(presentStatus), timedOut: !answered });
  else printRequests(out, runtime, requests);
  if (!answered) out.warn(`It is not granted after ${options.timeout}. The tag stays. ${IF_SLOW}`);
  return answered && requests.every(({ state }) => state === "granted") ? EXIT.fine : EXIT.error;
}
