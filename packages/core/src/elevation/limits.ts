import { DAY, HOUR, MINUTE } from "../time.ts";

export const ELEVATION_LIMITS = {
  /** Characters in a reason. */
  reason: 500,
  /** Levels in one request. */
  levels: 10,
  /** Characters in a whole call. */
  call: 8192,
  /** Requests of one person that are pending or granted. */
  open: 5,
  /** Requests of one person in a day. */
  daily: 50,
} as const;

export const SHORTEST_ELEVATION = MINUTE;

/** A request that nobody answers lapses after this, and one that cannot be granted after twice this. */
export const ANSWER_TIME = HOUR;

/** How long `lanyard elevations list` shows one that is over. The history keeps it for longer. */
export const LISTED_FOR = 7 * DAY;

/** How far the time of a call's signature may be from Lanyard's own. */
export const SIGNATURE_LIFE = 5 * MINUTE;
