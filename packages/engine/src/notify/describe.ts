/**
 * The notices that a history entry leads to. They leave out who made a call (`by`, `requestedBy`): an event may have
 * said that, and any enrolled account can send one.
 */

import { type Change, DAY, formatTime, type HistoryEntry, parseClusterArn, REMEDIES, shell } from "@lanyard/core";
import type { NoticeKind } from "@lanyard/core/config";
import type { ShownElevation } from "@lanyard/core/elevation";
import type { Finding, Status } from "@lanyard/core/requests";
import { DEFAULT_STAGE } from "@lanyard/deployment";
import type { Notice } from "../state/notices.ts";

type Draft = Omit<Notice, "at"> & { at?: number };

const LONGEST_TEXT = 1200;

/** So that nothing which a user typed can pass for another notice, or reorder this one. */
function oneLine(text: string): string {
  const characters = [...text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").trim()];
  return characters.slice(0, LONGEST_TEXT).join("") + (characters.length > LONGEST_TEXT ? "…" : "");
}

function placeOf(scope: string): string {
  const cluster = parseClusterArn(scope);
  return cluster ? `${cluster.name} (${cluster.account}, ${cluster.region})` : scope;
}

export const grantOfStatus = ({ principal, kind, word, source }: Status): string =>
  [principal, kind, word, source].join(" ");

export const grantOfElevation = ({ id }: { id: string }): string => `elevation ${id}`;

/** Sent when a quarter of the time is left, and at most a day ahead. */
const expiryWarning = ({ scope, at }: HistoryEntry, grant: string, until: number, what: string): Draft => ({
  kinds: ["expiring"],
  text: `Expiring at ${formatTime(until)}: ${what}.`,
  at: until - Math.min(Math.floor((until - at) / 4), DAY),
  expiry: { scope, grant, until },
});

function describeRequest(entry: Extract<HistoryEntry, { status: Status }>): Draft[] {
  const { status } = entry;
  const { state, reason, message, until } = status;
  // An elevation has entries of its own, which name the person.
  if (status.source.startsWith("elevation ")) return [];
  const what = `${status.kind} ${status.word} on ${placeOf(status.cluster)} for ${status.principal}`;
  if (entry.type === "withdrawn") return state === "granted" ? [{ kinds: ["revoked"], text: `Revoked: ${what}.` }] : [];

  const wasGranted = entry.was === "granted";
  if (state === "granted") {
    const text = `Granted: ${what}${until ? `, until ${formatTime(until)}` : ""}.`;
    const news: Draft[] = wasGranted ? [] : [{ kinds: ["granted"], text }];
    const hasNewEnd = until && (!wasGranted || reason === "InPlace" || reason === "KeptUntilWindowEnds");
    return hasNewEnd ? [...news, expiryWarning(entry, grantOfStatus(status), until, what)] : news;
  }
  const denial: NoticeKind[] = state === "denied" ? ["denied"] : [];
  if (wasGranted && state !== "pending")
    return [{ kinds: ["revoked", ...denial], text: `Revoked: ${what}. ${message}` }];
  return state === "denied" ? [{ kinds: ["denied"], text: `Denied: ${what}. ${message}` }] : [];
}

function describeElevationState(entry: HistoryEntry, elevation: ShownElevation, stage: string): Draft[] {
  const { id, state, person, principal, access, cluster, duration, approver, message = "", until } = elevation;
  const what = `${access.join(" ")} on ${placeOf(cluster)} for ${person}`;
  // Last, so that a long one crowds nothing out.
  const reason = `Reason: ${JSON.stringify(elevation.reason)}`;
  if (state === "pending") {
    const command = shell`lanyard elevations approve ${id}` + (stage === DEFAULT_STAGE ? "" : shell` --stage ${stage}`);
    const text = `Elevation ${id} awaits approval: ${what} (${principal}), for ${duration}. ${reason}`;
    return [{ kinds: ["elevation"], text, command }];
  }
  if (state === "granted" && until) {
    const approval = approver ? `, approved by ${approver}` : "";
    return [
      {
        kinds: ["elevation", "granted"],
        text: `Elevation ${id} granted: ${what}, until ${until}${approval}. ${reason}`,
      },
      expiryWarning(entry, grantOfElevation(elevation), Date.parse(until), `elevation ${id}, ${what}`),
    ];
  }
  const also: NoticeKind[] = state === "denied" ? ["denied"] : until ? ["revoked"] : [];
  return [{ kinds: ["elevation", ...also], text: `Elevation ${id} ${state}: ${what}. ${message}` }];
}

const describeDrift = (scope: string, { kind, key }: Change): Draft => ({
  kinds: ["drift"],
  text: `Drift repaired: ${kind} ${key} in ${placeOf(scope)} had been changed outside Lanyard.`,
});

const describeFinding = ({ scope, reason, resource, message }: Finding): Draft => ({
  kinds: reason === "Drift" ? ["drift", "finding"] : ["finding"],
  text: `${reason} in ${placeOf(scope)}${resource === scope ? "" : `, ${resource}`}: ${message} ${REMEDIES[reason]}`,
});

function draftsOf(entry: HistoryEntry, stage: string): Draft[] {
  switch (entry.type) {
    case "request":
    case "withdrawn":
      return describeRequest(entry);
    case "elevation":
      return describeElevationState(entry, entry.elevation, stage);
    case "change":
      return entry.change.drift ? [describeDrift(entry.scope, entry.change)] : [];
    case "finding":
      return [describeFinding(entry.finding)];
    default:
      return [];
  }
}

export const noticesOf = (entry: HistoryEntry, stage: string): Notice[] =>
  draftsOf(entry, stage).map((draft) => ({ at: entry.at, ...draft, text: oneLine(draft.text) }));
