/** All that the function `elevate` does. It records what people say, and grants nothing. */

import { sameData, UserError } from "@lanyard/core";
import {
  approversOf,
  digestOfTerms,
  type Elevation,
  type ElevationCall,
  type ElevationReply,
  elevationCall,
  isApprover,
  isOpen,
  LISTED_FOR,
  mayBeOnePerson,
  type Person,
  personKeyOf,
  presentElevation,
  rulesCovering,
} from "@lanyard/core/elevation";
import type { Runtime } from "../runtime.ts";
import { saveElevationAnswer, saveElevationEnd } from "../state/elevations.ts";
import { type Ledger, type LedgerEntry, readLedger } from "./ledger.ts";
import { verifyCall } from "./proof.ts";
import { recordAndWake } from "./relay.ts";
import { recordRequest } from "./request.ts";

/** An elevation, with whether the caller may answer it. */
interface VisibleElevation extends LedgerEntry {
  mayAnswer: boolean;
  approvers: string;
}

/** People see their own, and those that they could approve. */
function visibleTo({ config }: Runtime, caller: Person, { fleet, entries }: Ledger): VisibleElevation[] {
  return entries.flatMap((entry) => {
    const cluster = fleet.find(({ arn }) => arn === entry.elevation.cluster);
    const rules = cluster ? rulesCovering(config, cluster, entry.elevation) : [];
    const isHolder = personKeyOf(entry.elevation.person) === personKeyOf(caller);
    const mayAnswer = cluster !== undefined && isApprover(rules, cluster, caller);
    return isHolder || mayAnswer ? { ...entry, mayAnswer, approvers: approversOf(rules) } : [];
  });
}

function findElevation(runtime: Runtime, caller: Person, ledger: Ledger, id: string): VisibleElevation {
  const found = visibleTo(runtime, caller, ledger).find(({ request }) => request.id === id);
  if (found) return found;
  throw new UserError(`There is no elevation ${id} that is yours, or that you may approve.`);
}

const alreadySettled = ({ id, state, approver, message }: Elevation) =>
  new UserError(
    state === "pending" ? `${approver?.name} has approved ${id} already.` : `${id} is ${state} already. ${message}`,
  );

/** With `shown` it approves, and without it denies. */
async function recordAnswer(runtime: Runtime, caller: Person, visible: VisibleElevation, shown?: string) {
  const { request, elevation, mayAnswer, approvers } = visible;
  if (mayBeOnePerson(caller, elevation.person) || !mayAnswer) {
    const other = approvers && `Ask another person in ${approvers}, or `;
    throw new UserError(
      `Nobody answers their own request. ${other || "You can "}withdraw it with \`lanyard elevations end\`.`,
    );
  }
  if (elevation.state !== "pending" || request.answer) throw alreadySettled(elevation);
  if (shown !== undefined && shown !== digestOfTerms(presentElevation(elevation)))
    throw new UserError("The stored request is not the one that you were shown, so it is not approved.");
  if (await recordAndWake(runtime, request, () => saveElevationAnswer(runtime, request, { by: caller, shown }))) return;

  const first = findElevation(runtime, caller, await readLedger(runtime), request.id);
  // The SDK repeats a write whose reply was lost.
  if (!sameData(first.request.answer, { by: caller, shown })) throw alreadySettled(first.elevation);
}

/** Gives the id of the elevation that the call is about. */
async function recordCall(runtime: Runtime, caller: Person, call: Exclude<ElevationCall, { action: "list" }>) {
  const ledger = await readLedger(runtime);
  if (call.action === "request") return recordRequest(runtime, caller, call, ledger);
  const visible = findElevation(runtime, caller, ledger, call.id);
  const { request, elevation } = visible;
  if (call.action !== "end") await recordAnswer(runtime, caller, visible, "shown" in call ? call.shown : undefined);
  else if (isOpen(elevation))
    await recordAndWake(runtime, request, () => saveElevationEnd(runtime, request, caller.name));
  return call.id;
}

async function answerCall(runtime: Runtime, event: unknown): Promise<Elevation[]> {
  const { caller, call: unread } = await verifyCall(runtime, event);
  const { data: call, error } = elevationCall.safeParse(unread);
  if (error) throw new UserError(error.issues[0]?.message);
  const id = call.action === "list" ? call.id : await recordCall(runtime, caller, call);
  runtime.observer.log("info", "Answered", { action: call.action, id, person: caller.name, as: caller.principal });

  const ledger = await readLedger(runtime);
  if (id) return [findElevation(runtime, caller, ledger, id).elevation];
  const isRecent = (one: Elevation) => isOpen(one) || one.requestedAt > runtime.now() - LISTED_FOR;
  return visibleTo(runtime, caller, ledger).flatMap(({ elevation }) => (isRecent(elevation) ? elevation : []));
}

export async function serveElevationCall(runtime: Runtime, event: unknown): Promise<ElevationReply> {
  try {
    return { elevations: (await answerCall(runtime, event)).map(presentElevation) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    runtime.observer.log("warn", "Refused a call", { why: error.message });
    return { refused: error.message };
  }
}
