import { setTimeout as sleep } from "node:timers/promises";
import { parsePrincipalKey } from "@lanyard/core";
import { isLive } from "@lanyard/core/plan";
import type { Lookup } from "@lanyard/core/policy";
import { together } from "../async.ts";
import { readPrincipal } from "../aws/iam.ts";
import { audit } from "../cluster/audit.ts";
import { BINDINGS, pruneBindings } from "../cluster/bindings.ts";
import { pausedForBurst } from "../cluster/burst.ts";
import { openSite, saveRecord } from "../cluster/open.ts";
import { AGENT_CHECK, checkAgent } from "../cluster/pod-checks.ts";
import { fingerprintOf, prepare } from "../cluster/prepare.ts";
import { tendOwnEntry } from "../cluster/reach.ts";
import { serve } from "../cluster/serve.ts";
import { survey } from "../cluster/survey.ts";
import { commit } from "../pass/commit.ts";
import type { Pass } from "../pass/pass.ts";
import { sweptKey } from "../state/fleet.ts";
import { dueIn, type Job, SWEEP, schedule } from "../state/jobs.ts";
import { claimsOf, recordsIn } from "../state/records.ts";
import type { Scope } from "./scope.ts";

/** A batch makes one aws-auth write, however many rows it changes. Entries take calls of their own. */
const BATCH = { entries: 50, "aws-auth": 250 };

/** How often, in milliseconds, a sweep that is waiting for the rate limit looks for other work. */
const BREATH = 50;

/** Someone is waiting for a lone event, so its principal is read beside the cluster. `serve` repeats a failed read. */
async function readEarly(pass: Pass, [job, ...rest]: Job[]): Promise<Map<string, Lookup> | undefined> {
  if (!job?.actor || job.attempts || rest.length > 0 || !parsePrincipalKey(job.name)) return undefined;
  const reading = readPrincipal(pass.runtime, job.name, pass.aws).catch(() => undefined);
  const [lookup] = await together([reading, pass.stored(job.name)]);
  return lookup && new Map([[job.name, lookup]]);
}

export const cluster: Scope = {
  async visit(pass, jobs) {
    if (await pausedForBurst(pass, jobs, BATCH["aws-auth"])) return [];
    const [opened, early] = await together([openSite(pass), readEarly(pass, jobs)]);
    if ("wait" in opened) {
      if (opened.wait) for (const { name } of jobs) pass.retry(name, "settling");
      return jobs;
    }
    const { site, stored } = opened;
    const principals = jobs.filter(({ name }) => parsePrincipalKey(name)).slice(0, BATCH[site.backend]);
    const others = jobs.filter(({ name }) => !parsePrincipalKey(name));
    const subjects = principals.map(({ name }) => name);

    if (stored?.fingerprint !== fingerprintOf(site) || others.some(({ name }) => name !== BINDINGS)) {
      // An earlier cluster's records may just have been cleared, and preparing takes time, so the early read is dropped.
      for (const subject of subjects) pass.stored.forget(subject);
      await prepare(opened);
      await serve(site, subjects);
    } else {
      await saveRecord(opened);
      await serve(site, subjects, early);
    }
    if (others.some(({ name }) => name === BINDINGS)) {
      await pruneBindings(site);
      // Once the last row and binding have gone, Lanyard need not be a cluster admin.
      if (site.backend === "entries") await tendOwnEntry(site);
    }
    return [...principals, ...others];
  },

  async *sweep(pass, after = "") {
    const { runtime, scope } = pass;
    const opened = await openSite(pass);
    if ("wait" in opened) return opened.wait ? pass.retry(SWEEP) : undefined;
    const { site } = opened;
    const records = await prepare(opened);
    const { claims } = recordsIn([...records.values()].flat());
    if (!after) {
      await pruneBindings(site);
      await audit(site, [...claims, ...(await pass.claims("own-entry"))]);
      if (claimsOf(claims, "association").some(isLive)) await checkAgent(site);
      else pass.cover(AGENT_CHECK);
    }
    await commit(pass);

    // Those with a job due are read afresh at this yield, which leaves the survey nothing to learn of them.
    const due = new Set((await dueIn(runtime, scope)).map(({ name }) => name));
    yield after;

    // The survey changes nothing. Whoever it would have touched gets a job, and is read afresh.
    for await (const { pass: dry, last } of survey(site, records, (one) => one > after && !due.has(one))) {
      const touched = [...new Set([...dry.touched, ...dry.retries.keys()])].filter(parsePrincipalKey);
      await schedule(
        runtime,
        touched.map((name) => ({ scope, name, lane: "sweep" })),
      );
      yield last;
      // Waiting for the rate limit here, and not inside the next chunk, lets events in and leaves them some of it.
      while (runtime.aws.pace("eks", site.cluster).backlog > 2 * BREATH) {
        await sleep(BREATH);
        yield last;
      }
    }
    await pass.put({ ...sweptKey(scope), data: pass.now });
  },
};
