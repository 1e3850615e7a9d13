/** The fleet in the words that the page shows, so that its script only filters and lays out. */

import {
  DAY,
  formatDuration,
  formatTime,
  LEVELS,
  MINUTE,
  principalKeyOfArn,
  REMEDIES,
  type Reason,
} from "@lanyard/core";
import { type ClusterReport, type FleetReport, HORIZON } from "@lanyard/operations/report";
import type { Access } from "@lanyard/operations/who";
import type { Output } from "../output.ts";
import { formatOptionalTime, shortCaller, shortName, showWord, VIA_NOUNS } from "../present.ts";

const DRIFT: Reason[] = ["Drift", "Fight"];

/** What the page colours and filters by. */
function levelOf({ kind, word }: Access): string {
  if (kind !== "access") return kind;
  if (word === "group:system:masters") return "cluster-admin";
  const [head, namespace] = word.split(":");
  // In one namespace it is no more than that namespace's admin.
  if (head === "cluster-admin" && namespace) return "admin";
  return [...LEVELS, "group"].find((level) => level === head) ?? "other";
}

/** aws-auth names a role without its path, and in any case. One principal still gets one row. */
function fullestArns(access: Access[]): (arn: string) => string {
  const idOf = (arn: string) => principalKeyOfArn(arn) ?? arn;
  const fullest = new Map<string, string>();
  for (const { principal } of access) {
    if (principal.length > (fullest.get(idOf(principal))?.length ?? 0)) fullest.set(idOf(principal), principal);
  }
  return (arn) => fullest.get(idOf(arn)) ?? arn;
}

function timeLeft(until: number, now: number): string {
  return until <= now ? "overdue" : formatDuration(Math.ceil((until - now) / MINUTE) * MINUTE);
}

export function buildPageData(out: Output, report: FleetReport, stage: string, now: number) {
  const { clusters, unlisted, requests, findings, repairs } = report;
  const short = (arn: string) => shortName(out, arn);
  const fullest = fullestArns(clusters.flatMap(({ access }) => access));
  const grants = clusters
    .flatMap(({ arn, access }) =>
      access.map((one) => ({
        cluster: short(arn),
        principal: short(fullest(one.principal)),
        word: showWord(one),
        level: levelOf(one),
        via: one.via && VIA_NOUNS[one.via],
        owner: one.owner,
        source: one.source,
        requestedBy: shortCaller(out, one.requestedBy),
        until: formatOptionalTime(one.until),
        left: one.until && one.until <= now + HORIZON ? timeLeft(one.until, now) : undefined,
        note: one.note,
        moot: one.moot,
      })),
    )
    .sort((a, b) => a.principal.localeCompare(b.principal));
  const isWorkload = ({ level }: { level: string }) => level === "pod" || level === "irsa";
  const found = findings.map(({ scope, resource, reason, message, since }) => ({
    cluster: short(scope),
    about: short(resource),
    reason,
    message,
    next: REMEDIES[reason],
    since: formatTime(since),
  }));
  const describeGap = ({ arn, read, notes }: ClusterReport) =>
    read === "all" ? [] : `${short(arn)} is ${read === "part" ? "partly " : ""}unknown. ${notes.join(" ")}`;

  return {
    deployment: `Account ${out.account} · ${out.region} · stage ${stage}`,
    at: formatTime(now),
    days: HORIZON / DAY,
    gaps: [...unlisted, ...clusters.flatMap(describeGap)],
    clusters: clusters.map(({ arn, record, read, notes }) => ({
      cluster: short(arn),
      read,
      mode: record?.mode ?? "not swept yet",
      backend: record?.backend,
      sweptAt: formatOptionalTime(record?.sweptAt),
      note: notes.join(" "),
    })),
    access: grants.filter((one) => !isWorkload(one)),
    workloads: grants.filter(isWorkload),
    refused: requests
      .filter(({ state }) => state !== "granted" && state !== "expired")
      .map(({ cluster, principal, state, reason, message, ...request }) => ({
        cluster: short(cluster),
        principal: short(principal),
        word: showWord(request),
        state,
        reason,
        message,
        next: REMEDIES[reason],
      })),
    findings: found.filter(({ reason }) => !DRIFT.includes(reason)),
    drift: [
      ...found.filter(({ reason }) => DRIFT.includes(reason)).map((one) => ({ ...one, state: "open" })),
      ...repairs.toReversed().map(({ scope, at, change: { kind, key, action, by } }) => ({
        cluster: short(scope),
        about: short(key),
        state: "repaired",
        message: `The ${kind} was ${action === "create" ? "deleted" : "changed"} by hand.${by ? ` An event names ${shortCaller(out, by)}.` : ""}`,
        since: formatTime(at),
      })),
    ],
  };
}

export type PageData = ReturnType<typeof buildPageData>;
