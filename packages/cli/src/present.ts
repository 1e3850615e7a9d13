/** How the engine's results read, the same in every command. */

import {
  formatTime,
  parseArn,
  parseClusterArn,
  parsePrincipalArn,
  permissionSetOf,
  REMEDIES,
  type Reason,
  type State,
  shortPrincipal,
} from "@lanyard/core";
import type { Finding, Status } from "@lanyard/core/requests";
import type { Runtime } from "@lanyard/engine/runtime";
import type { Retagging } from "@lanyard/operations/retag";
import type { FleetStatus } from "@lanyard/operations/status";
import type { Access } from "@lanyard/operations/who";
import { type Colour, count, type Output } from "./output.ts";

export const STATE_COLOURS: Record<State, Colour> = {
  granted: "green",
  pending: "yellow",
  expired: "dim",
  denied: "red",
  conflict: "red",
  invalid: "red",
};

export const timeOrNothing = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : formatTime(time);

/** An ARN as a person would type it: with its account and region only where they are not Lanyard's own. */
export function shortName({ account, region }: Pick<Runtime, "account" | "region">, arn: string): string {
  const cluster = parseClusterArn(arn);
  const { account: owner, resource } = parseArn(arn) ?? {};
  const elsewhere = owner !== account && owner;
  if (cluster) return [elsewhere, cluster.region !== region && cluster.region, cluster.name].filter(Boolean).join(":");
  if (resource === "root") return `account ${owner}`;
  const parts = parsePrincipalArn(arn);
  const permissionSet = parts && permissionSetOf(parts);
  const principal = permissionSet ? `sso:${permissionSet}` : shortPrincipal(arn);
  return principal !== arn && elsewhere ? `${elsewhere}:${principal}` : principal;
}

/** Whoever made a call. A session keeps its name, which is the person's. */
export const shortCaller = (runtime: Runtime, arn: string | undefined): string | undefined =>
  arn?.replace(new RegExp(`^arn:[^:]+:(?:iam|sts)::${runtime.account}:(assumed-role/)?`), "");

/** Where a word was asked for. */
export const shortSource = (source: string): string =>
  source.replace(/^file (.*)/, "lanyard.yaml ($1)").replace(/^cluster-tag /, "cluster tag ");

export const VIA_NOUNS: Record<NonNullable<Access["via"]>, string> = {
  entry: "an access entry",
  "aws-auth": "an aws-auth row",
  "pod-identity": "a Pod Identity association",
  irsa: "a service account annotation",
};

/** As `grant` takes it. */
export const wordOf = ({ kind, word }: { kind: string; word: string }): string =>
  kind === "access" || kind === "unknown" ? word : `${kind}:${word}`;

export const presentFinding = ({ approval, since, ...finding }: Finding) => ({
  ...finding,
  next: REMEDIES[finding.reason],
  needsApproval: approval !== undefined,
  since: formatTime(since),
});

function grouped<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return groups;
}

/** One outage can hold up hundreds of requests, so each message and each next step is said once, after its items. */
function byCause<Item extends { reason: Reason; message: string }>(
  out: Output,
  items: Item[],
  print: (item: Item) => void,
): void {
  for (const [reason, alike] of grouped(items, (item) => item.reason)) {
    for (const [message, same] of grouped(alike, (item) => item.message)) {
      same.forEach(print);
      if (reason !== "InPlace") out.line(`    ${message}`);
    }
    if (reason !== "InPlace") out.line(`    Next: ${REMEDIES[reason as Reason]}`, "dim");
  }
}

export function printRequests(
  out: Output,
  runtime: Runtime,
  requests: Omit<Status, "since">[],
  { sources = false } = {},
): void {
  byCause(out, requests, (request) => {
    const { principal, cluster, state, reason, until, source, requestedBy } = request;
    const where = cluster && ` on ${shortName(runtime, cluster)}`;
    const end = until && state === "granted" ? ` until ${formatTime(until)}` : "";
    const what = `${shortName(runtime, principal)} ${wordOf(request)}${where}`;
    out.line(`  ${what}: ${state}${end}${reason === "InPlace" ? "" : ` (${reason})`}`, STATE_COLOURS[state]);
    const by = requestedBy ? `, written by ${shortCaller(runtime, requestedBy)}` : "";
    // A tag that is wrong cannot be mended without its key.
    if (sources || reason === "UnreadableTag") out.line(`    Asked for by ${shortSource(source)}${by}`, "dim");
  });
}

/** What a finding is about, where neither its scope nor its message says. */
export const resourceOf = (runtime: Runtime, { scope, resource, message }: Finding): string | undefined =>
  resource === scope || message.includes(resource) ? undefined : shortName(runtime, resource);

export function printFindings(out: Output, runtime: Runtime, findings: Finding[]): void {
  byCause(out, findings, (finding) => {
    const about = [shortName(runtime, finding.scope), resourceOf(runtime, finding)].filter(Boolean);
    out.line(`  ${finding.reason}: ${about.join(", ")}`, "yellow");
  });
}

/** What needs a person. What observe mode holds back can be most of a fleet, so it gets one line. */
export function printTroubles(
  out: Output,
  runtime: Runtime,
  refusals: Omit<Status, "since">[],
  findings: Finding[],
): void {
  const isObserved = ({ reason }: { reason: Reason }) => reason === "ObserveMode";
  const [refused, found] = [refusals.filter((one) => !isObserved(one)), findings.filter((one) => !isObserved(one))];
  out.section("Needs attention", refused, () => printRequests(out, runtime, refused));
  out.section("Findings", found, () => printFindings(out, runtime, found));
  const held = findings.filter(isObserved).length;
  if (held > 0)
    out.line(`Observe mode holds back ${count(held, "change")}; \`lanyard plan\` shows what would be done.`, "yellow");
}

/** JSON has no `undefined`, so a removed tag is `null`. */
export const presentRetagging = ({ on, tags }: Retagging) => ({
  on,
  tags: Object.fromEntries(Object.entries(tags).map(([key, value]) => [key, value ?? null])),
});

export function printRetagging(out: Output, runtime: Runtime, retagged: Retagging[]): void {
  for (const { on, tags } of retagged) {
    for (const [key, value] of Object.entries(tags)) {
      out.line(`${value ? "Tagged" : "Untagged"} ${shortName(runtime, on)}: ${key}${value ? ` = ${value}` : ""}`);
    }
  }
}

export function presentCluster(cluster: FleetStatus["clusters"][number]) {
  const { arn, name, account, region, status, mode, backend, authMode, issuer, provider, pins, sweptAt } = cluster;
  const settings = { mode, backend, authenticationMode: authMode, pinnedTags: pins };
  return {
    arn,
    name,
    account,
    region,
    status,
    ...settings,
    issuer,
    providerArn: provider,
    sweptAt: timeOrNothing(sweptAt),
  };
}
