/** Serves everyone on a cluster in dry passes, from the index and from records that were read in one go. */

import { isLive } from "@lanyard/core/plan";
import { CONCURRENCY } from "../async.ts";
import { commit } from "../pass/commit.ts";
import { Pass } from "../pass/pass.ts";
import { directoryOf } from "../state/directory.ts";
import { recordsIn } from "../state/records.ts";
import type { Item } from "../state/table.ts";
import { subjectsOn } from "./review.ts";
import { serve } from "./serve.ts";
import type { Site } from "./site.ts";

/**
 * An event waits for the chunk under way, so a chunk is sized by what it must read and not by its principals: no more
 * than can be read at once, and at two calls each about half of what the rate limit lets through at once.
 */
function* chunksFor({ pass, kinds }: Site, subjects: string[], records: Map<string, Item[]>) {
  const size = Math.min(CONCURRENCY, pass.runtime.config.limits.callsPerSecond.eks / 4);
  let chunk: string[] = [];
  let resources = 0;
  for (const subject of subjects) {
    const { claims } = recordsIn(records.get(subject) ?? []);
    chunk.push(subject);
    resources += claims.filter((claim) => isLive(claim) && claim.kind !== kinds.trust.name).length || 1;
    if (resources < size) continue;
    yield chunk;
    [chunk, resources] = [[], 0];
  }
  if (chunk.length > 0) yield chunk;
}

/** Goes through the subjects in order, and yields each pass with the last subject in it. */
export async function* survey(site: Site, records: Map<string, Item[]>, includes = (_subject: string) => true) {
  const { runtime, scope } = site.pass;
  const subjects = (await subjectsOn(site, records)).filter(includes);
  const lookups = await directoryOf(runtime).lookUp(subjects);
  const concerns = (subject: string) => {
    const lookup = lookups.get(subject);
    return (
      records.has(subject) ||
      typeof lookup !== "object" ||
      site.asks.naming(subject).length + site.asks.for(lookup).length > 0
    );
  };
  const bulk = site.forSurvey(new Pass(runtime, scope));
  for (const chunk of chunksFor(site, subjects.filter(concerns), records)) {
    const pass = new Pass(runtime, scope).preload(records);
    await serve(bulk.continuedBy(pass), chunk, lookups);
    await commit(pass);
    yield { pass, last: chunk.at(-1) ?? "" };
  }
}
