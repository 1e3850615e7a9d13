/** What an elevation makes in a cluster: bindings for one username, and sign-in for a role that has none. */

import type { LevelWord, Word } from "../model.ts";
import type { BindingSpec } from "../plan/desired/row.ts";
import type { Grant } from "../requests/grant.ts";
import type { Status } from "../requests/status.ts";
import type { Elevation } from "./types.ts";

/** Nothing is bound to it. As the only word of an entry or row, it lets a role sign in and gives it nothing. */
export const SIGN_IN_GROUP = "lanyard-sign-in";

export const isElevationGrant = ({ source }: Pick<Grant, "source">): boolean => source.type === "elevation";

export const isElevationStatus = ({ source }: Pick<Status, "source">): boolean => source.startsWith("elevation ");

const grantOf = ({ id, until }: Elevation, word: Word): Grant => ({
  source: { type: "elevation", key: id },
  word,
  until,
});

/** These must never reach an entry or a row, which would give them to the whole role. */
export const elevationGrants = (elevation: Elevation): Grant[] =>
  elevation.access.map((word) => grantOf(elevation, word));

export const signInGrant = (elevation: Elevation): Grant =>
  grantOf(elevation, { kind: "access", group: SIGN_IN_GROUP });

export const elevationBinding = (id: string, word: LevelWord, username: string, owner: string): BindingSpec => ({
  namespace: word.namespace,
  name: `lanyard-${owner}-elevation-${id}-${word.level}`,
  role: `ClusterRole/${word.level}`,
  subjects: [`User/${username}`],
});

/** Only these can make bindings of their own. */
export const adminLevelsOf = ({ access }: Elevation): LevelWord[] =>
  access.filter(({ level }) => level === "admin" || level === "cluster-admin");
