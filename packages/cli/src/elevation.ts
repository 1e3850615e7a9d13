/** What the commands for elevations share. */

import { REMEDIES, UserError, ungrouped } from "@lanyard/core";
import type { ElevationState, ShownElevation } from "@lanyard/core/elevation";
import type { Requester } from "@lanyard/operations/elevations";
import type { Context } from "./io.ts";
import type { Colour, Output } from "./output.ts";
import { shortName } from "./present.ts";

/** It reads neither the table nor a file, which those who ask and approve need not have. */
export async function connectAsRequester({
  options,
  connect,
}: Context<{ account?: string }, unknown>): Promise<Requester> {
  const account = ungrouped(options.account?.trim() ?? "");
  if (account && !/^\d{12}$/.test(account))
    throw new UserError(`--account "${options.account}" is not an account id of 12 digits.`);
  const connection = await connect({ table: "unused" });
  return { connection, account: account || connection.account };
}

export const parseElevationId = (typed: string): string => typed.trim().toLowerCase();

export const STATE_COLOURS: Record<ElevationState, Colour> = {
  pending: "yellow",
  granted: "green",
  denied: "red",
  ended: "dim",
  expired: "dim",
};

/** All that an approval is for. */
export const describeTerms = (out: Output, elevation: ShownElevation): string[] => [
  `Who:    ${elevation.person}, as ${shortName(out, elevation.principal)}`,
  `What:   ${elevation.access.join(" ")}`,
  `Where:  ${elevation.cluster}`,
  `For:    ${elevation.duration}`,
  `Why:    ${elevation.reason}`,
];

export function printOutcome(out: Output, elevation: ShownElevation): void {
  const { id, state, person, access, cluster, until, message, cause } = elevation;
  const end = state === "granted" ? ` until ${until}` : "";
  out.line(
    `${id} is ${state}: ${access.join(" ")} on ${shortName(out, cluster)} for ${person}${end}.`,
    STATE_COLOURS[state],
  );
  out.line(message);
  if (state === "denied") out.line(`Next: ${REMEDIES[cause]}`, "dim");
  out.json(elevation);
}
