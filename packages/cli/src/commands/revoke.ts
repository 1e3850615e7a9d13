import { UserError } from "@lanyard/core";
import type { Status } from "@lanyard/core/requests";
import type { Runtime } from "@lanyard/engine/runtime";
import { refOf } from "@lanyard/operations/locate";
import { type Remaining, type Revoked, revoke as removeTags } from "@lanyard/operations/revoke";
import { IF_SLOW, type Waiting, waitUntil, warnIfNotDeployed } from "../await.ts";
import { connect } from "../connect.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { Output } from "../output.ts";
import { presentRetagging, printRetagging, shortName, shortSource, VIA_NOUNS, wordOf } from "../present.ts";
import { durationIn, wordsIn } from "../typed.ts";

type Options = Common & Waiting & { everywhere?: boolean };

async function hasEnded({ table }: Runtime, ending: Revoked["ending"]): Promise<boolean> {
  const keys = ending.flatMap(({ site, statusKeys }) => statusKeys.map((sk) => ({ pk: site.cluster.arn, sk })));
  return (await table.getMany<Status>(keys)).every(({ data }) => data.state !== "granted");
}

/** By the first word of a request's source. */
const NEXT: Record<string, string> = {
  tag: "Revoke that word too, or name the tag's own target in place of the cluster.",
  "cluster-tag": "Revoke that word from whatever the tag names, or take the user out of the group.",
  file: "Remove the grant from lanyard.yaml, and deploy.",
  discovery: "Remove the nodes that use this role.",
};

function printRemaining(out: Output, runtime: Runtime, remaining: Remaining[]): void {
  const next = new Set<string>();
  for (const one of remaining) {
    const { principal, cluster, source = "", via } = one;
    const by = via ? `${VIA_NOUNS[via]} that Lanyard did not grant` : shortSource(source);
    out.line(
      `${shortName(runtime, principal)} keeps ${wordOf(one)} on ${shortName(runtime, cluster)}, by ${by}.`,
      "red",
    );
    next.add(NEXT[source.replace(/ .*/, "")] ?? "Remove it where it was made. Lanyard removes only its own.");
  }
  for (const step of next) out.line(`Next: ${step}`, "dim");
}

export default async function revoke(
  io: Io,
  options: Options,
  principal: string,
  cluster: string | undefined,
  typed: string[],
) {
  const out = new Output(io);
  if (Boolean(options.everywhere) === (cluster !== undefined))
    throw new UserError("Name either a cluster, or --everywhere.");
  const [ref, words, timeout] = [refOf(principal), wordsIn(typed), durationIn("--timeout", options.timeout)];
  const runtime = await connect(io, options);
  out.progress("Revoking");
  const { retagged, remaining, unknown, ending } = await removeTags(runtime, ref, words, cluster);
  const observed = [...new Set(ending.flatMap(({ site }) => (site.enforce ? [] : site.cluster.arn)))];
  const enforced = ending.filter(({ site }) => site.enforce);

  if (!options.json) {
    printRetagging(out, runtime, retagged);
    if (retagged.length === 0) out.line("No tag was changed.");
    printRemaining(out, runtime, remaining);
  }
  for (const arn of observed)
    out.warn(`${shortName(runtime, arn)} is not in enforce mode, so Lanyard will leave the access there.`);
  for (const { scope, message } of unknown) out.warn(`Access may remain (${shortName(runtime, scope)}). ${message}`);
  if (enforced.length > 0) await warnIfNotDeployed(out, runtime);

  const timedOut = options.wait && !(await waitUntil(io, timeout, () => hasEnded(runtime, enforced)));
  if (timedOut) out.warn(`The access is still there after ${options.timeout}. ${IF_SLOW}`);
  const clean = !timedOut && remaining.length + observed.length + unknown.length === 0;
  if (options.json)
    out.json({
      retagged: retagged.map(presentRetagging),
      remaining,
      observed,
      unknown,
      timedOut,
      revoked: options.wait && clean,
    });
  else if (clean && retagged.length + ending.length === 0) out.line(`${principal} has no such access.`);
  else if (clean && options.wait) out.line("Revoked.", "green");
  else if (enforced.length > 0 && !options.wait)
    out.line("It ends when Lanyard has acted; --wait waits for that.", "dim");
  return clean ? EXIT.fine : EXIT.error;
}
