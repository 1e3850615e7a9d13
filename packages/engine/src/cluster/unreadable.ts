/** What can be said of a principal that IAM would not show. Nothing is granted or revoked for it. */

import { isFailure, type Verdict } from "@lanyard/core";
import { isLive } from "@lanyard/core/plan";
import type { Decision } from "@lanyard/core/policy";
import { formatSource } from "@lanyard/core/requests";
import { retryAfter } from "../pass/outcome.ts";
import { statusKey } from "../state/records.ts";
import { recordExpiries, saveStatus } from "./answers.ts";
import type { Site } from "./site.ts";

/** `named` rules on the requests that name it, as if it were missing. */
export async function reportUnreadable(site: Site, subject: string, named: Decision, problem: Verdict): Promise<void> {
  const { pass, cluster, asks } = site;
  const { findings, statuses, claims } = await pass.stored(subject);
  await pass.keepFindings(subject, ...[...findings.values()].map(({ reason }) => reason));
  pass.find(subject, subject, problem);
  retryAfter(pass, subject, problem);
  await recordExpiries(site, subject);

  const answers = new Map(named.answers.map((answer) => [statusKey(subject, answer.id), answer]));
  for (const [sk, { kind, word, source, until, verdict }] of answers) {
    if (statuses.has(sk)) continue;
    const request = { cluster: cluster.arn, principal: named.principal.arn, kind, word, source: formatSource(source) };
    saveStatus(pass, subject, sk, undefined, {
      ...request,
      until,
      ...(verdict.state === "invalid" ? verdict : problem),
    });
  }

  // Such an answer goes with its request. Whether its own tags or its groups still ask cannot be known.
  if (claims.some(isLive)) return;
  const collective = asks.collective.map(({ source }) => formatSource(source));
  for (const [sk, status] of statuses) {
    const mayStand = answers.has(sk) || status.source.startsWith("tag ") || collective.includes(status.source);
    if (mayStand || !(isFailure(status.reason) || status.state === "invalid")) continue;
    pass.record({ type: "withdrawn", status, by: pass.actorFor(subject) });
    pass.deferred.push(() => pass.remove({ sk, subject }));
  }
}
