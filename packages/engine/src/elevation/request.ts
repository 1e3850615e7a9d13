/** A new request: refused at once with the cause, or recorded. */

import { randomBytes } from "node:crypto";
import { DAY, shortPrincipal, UserError } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";
import {
  describeAllowed,
  ELEVATION_LIMITS,
  type Elevation,
  type ElevationCall,
  type ElevationTerms,
  explainRefusal,
  isOpen,
  obstacleToElevation,
  type Person,
  personKeyOf,
  rulesCovering,
} from "@lanyard/core/elevation";
import { settingsFor } from "@lanyard/core/policy";
import { formatWord, parseSelector } from "@lanyard/core/requests";
import type { Runtime } from "../runtime.ts";
import { saveElevationRequest } from "../state/elevations.ts";
import type { ClusterRecord } from "../state/fleet.ts";
import { type Ledger, readLedger } from "./ledger.ts";
import { recordAndWake } from "./relay.ts";

type Asked = Extract<ElevationCall, { action: "request" }>;

/** Clusters on which the caller may ask for nothing are none of their business. */
function chooseCluster(config: Config, fleet: ClusterRecord[], typed: string, person: Person): ClusterRecord {
  const { account, region, name } = parseSelector(typed);
  const open = fleet.filter((one) => describeAllowed(config, one, person));
  const [only, another] = open.filter(
    (one) => one.name === name && (account ?? one.account) === one.account && (region ?? one.region) === one.region,
  );
  if (only && !another) return only;
  if (only && another) throw new UserError(`"${typed}" could be ${only.arn} or ${another.arn}. Name one of those.`);
  const choices = open.map((one) => `\n  ${one.name}: ${describeAllowed(config, one, person)}`);
  throw new UserError(
    `No elevation rule names ${shortPrincipal(person.principal)} on a cluster "${typed}". ` +
      (open.length > 0 ? `You may ask on:${choices.slice(0, 20).join("")}` : "None names it on any other."),
  );
}

function checkCluster(config: Config, cluster: ClusterRecord): void {
  const problem = cluster.ready
    ? obstacleToElevation(cluster.name, settingsFor(config, cluster))?.message
    : `${cluster.name} is not active.`;
  if (problem) throw new UserError(problem);
}

function checkLimits(own: Elevation[], now: number): void {
  const open = own.filter(isOpen).map(({ id }) => id);
  if (open.length >= ELEVATION_LIMITS.open) {
    throw new UserError(
      `One person may have ${ELEVATION_LIMITS.open} open requests. End one of ${open.join(", ")} with \`lanyard elevations end\`.`,
    );
  }
  if (own.filter(({ requestedAt }) => requestedAt > now - DAY).length >= ELEVATION_LIMITS.daily)
    throw new UserError(`One person may make ${ELEVATION_LIMITS.daily} requests in a day.`);
}

/** Gives the new request's id. */
export async function recordRequest(runtime: Runtime, person: Person, asked: Asked, first: Ledger): Promise<string> {
  const { config, now } = runtime;
  const cluster = chooseCluster(config, first.fleet, asked.cluster, person);
  const access = [...new Map(asked.access.map((word) => [formatWord(word), word])).values()];
  const terms: ElevationTerms = {
    ...{ id: randomBytes(6).toString("hex"), person, access, duration: asked.duration, reason: asked.reason },
    ...{ cluster: cluster.arn, clusterCreatedAt: cluster.createdAt, requestedAt: now() },
  };
  if (rulesCovering(config, cluster, terms).length === 0) throw new UserError(explainRefusal(config, cluster, terms));
  checkCluster(config, cluster);

  // Each turn that fails was lost to another of the person's requests, so the limits end this.
  for (let ledger = first, turns = 0; turns <= ELEVATION_LIMITS.open; ledger = await readLedger(runtime), turns++) {
    const own = ledger.entries.filter(({ request }) => personKeyOf(request.person) === personKeyOf(person));
    if (own.some(({ request }) => request.id === terms.id)) return terms.id;
    checkLimits(
      own.map(({ elevation }) => elevation),
      now(),
    );
    const earlier = own.map(({ request }) => request);
    if (await recordAndWake(runtime, terms, () => saveElevationRequest(runtime, terms, earlier))) return terms.id;
  }
  throw new UserError("Too many of your requests came at once. Try again.");
}
