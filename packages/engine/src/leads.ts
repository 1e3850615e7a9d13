/**
 * Whom an event names, and for what. A pass does all that is due, and not only what its event led to, so a name goes
 * with a change only if the call touched that very thing. Events can be forged or lost: the name is a lead, not proof.
 */

import { digest, principalKeyOfArn } from "@lanyard/core";

/** `about` is made by one of the functions below. With no actor, it says that nobody's call is behind it. */
export interface Lead {
  about: string;
  actor?: string;
}

/** A tag was given this value or, with none, removed. `source` is as a status has it. */
export const tagWritten = (holder: string, source: string, value?: string): string =>
  `${holder} ${source.toLowerCase()} ${digest(value ?? null)}`;

export const principalDeleted = (principalKey: string): string => `${principalKey} deleted`;

export const membershipChanged = (principalKey: string, group: string, isMember: boolean): string =>
  `${principalKey} ${isMember ? "joined" : "left"} ${group.toLowerCase()}`;

/** Something of a kind that Lanyard makes. */
export const resourceTouched = (kind: string, key: string, how: "changed" | "deleted"): string =>
  `${kind} ${principalKeyOfArn(key) ?? key.replace(/^arn:.*:oidc-provider\/|^https:\/\//, "").toLowerCase()} ${how}`;

/** A cluster has filed or withdrawn a request for a role's trust. */
export const TRUST_REQUESTED = "trust requested";

/** The one name that they all agree on. */
export const soleActor = (actors: (string | undefined)[]): string | undefined =>
  new Set(actors).size === 1 ? actors[0] : undefined;

/** A sentence to put after a message, or nothing. */
export const describeLead = (actor?: string): string => (actor ? ` An event names ${actor}.` : "");
