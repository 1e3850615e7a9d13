/** Reads what is typed on the command line. */

import {
  DAY,
  formatTime,
  type PrincipalRef,
  parseDuration,
  parsePrincipalRef,
  parseTime,
  SECOND,
  TIME_EXAMPLE,
  UserError,
  type Word,
} from "@lanyard/core";
import { formatWord, parseWords, WORD_KINDS } from "@lanyard/core/requests";

/** Also takes weeks, and ISO 8601's `PT2H`. */
function tryParseDuration(flag: string, typed: string): number | undefined {
  const text = typed.trim();
  if (/^\d+ ?M$|^P\d+M$/.test(text))
    throw new UserError(
      `${flag} "${typed}" could be minutes or months. Write minutes as 30m, and months in days, as 90d.`,
    );
  return parseDuration(
    text
      .replace(/^P([\d.]+[DW])?(?:T(.+))?$/i, "$1$2")
      .replace(/^(\d+) *(?:weeks?|w)(?![a-z])/i, (_, weeks) => `${weeks * 7}d`),
  );
}

export function parseDurationFlag(flag: string, typed: string): number {
  const duration = tryParseDuration(flag, typed);
  if (!duration) throw new UserError(`${flag} "${typed}" is not a duration with a unit, such as 30m, 2h or 1d.`);
  return duration;
}

const DAYS_AWAY = new Map([
  ["yesterday", -1],
  ["today", 0],
  ["tomorrow", 1],
]);

/** As `until=` takes it, where the date may also be `yesterday`, `today` or `tomorrow`, in UTC like any other. */
function parseTimeFlag(flag: string, typed: string, now: number, also = ""): number {
  const dated = typed.trim().replace(/^[a-z]+/i, (word) => {
    const days = DAYS_AWAY.get(word.toLowerCase());
    return days === undefined ? word : formatTime(now + days * DAY).replace(/T.*/, "");
  });
  const time = parseTime(dated);
  if (time !== undefined) return time;
  throw new UserError(
    `${flag} "${typed}" is not a time. Write it year first, on the 24-hour clock, in UTC or with an offset, as ${TIME_EXAMPLE}${also}.`,
  );
}

/** A time, or how long ago. */
export function parsePastTime(flag: string, typed: string, now: number): number {
  if (/^\s*now\s*$/i.test(typed)) return now;
  const ago = tryParseDuration(flag, typed.replace(/^\s*-|\s*ago\s*$/gi, ""));
  const time = ago ? now - ago : parseTimeFlag(flag, typed, now, "; or say how long ago, as 2h or 7d");
  if (time > now) throw new UserError(`${flag} ${formatTime(time)} is in the future. A time with no zone is UTC.`);
  return Math.max(time, 0);
}

/** When a grant ends. */
export function parseGrantEnd(options: { for?: string; until?: string }, now: number): number | undefined {
  if (options.for !== undefined && options.until !== undefined) throw new UserError("Give --for or --until, not both.");
  if (options.until !== undefined) return parseTimeFlag("--until", options.until, now, "; or use --for 2h");
  if (options.for === undefined) return undefined;
  const duration = parseDurationFlag("--for", options.for);
  if (duration > 3660 * DAY) throw new UserError("--for can be at most 3660d. Leave it out for a grant with no end.");
  return Math.floor((now + duration) / SECOND) * SECOND;
}

/** Access words as tags have them, and the other kinds after their name: `pod:payments/api`. */
export function parseWordArguments(typed: string[]): Word[] {
  const all = typed
    .flatMap((text) => text.match(/[^\s,]+/g) ?? [])
    .flatMap((text) => {
      const kind = WORD_KINDS.find((name) => text.toLowerCase().startsWith(`${name}:`));
      if (!kind && /^[^:]+\//.test(text)) throw new UserError(`Write pod:${text} or irsa:${text} for a workload.`);
      if (/^until=/i.test(text)) throw new UserError(`Write --until ${text.slice("until=".length)} to end a grant.`);
      const words = parseWords(kind ?? "access", kind ? text.slice(kind.length + 1) : text);
      if (words.length === 0)
        throw new UserError(`"${text}" names nothing. Write it with no space, as pod:payments/api.`);
      return words;
    });
  // For `revoke` no words means all of them, which an unset shell variable must not ask for.
  if (typed.length > 0 && all.length === 0) throw new UserError("The words are empty. Name one, such as view.");
  return [...new Map(all.map((word) => [`${word.kind} ${formatWord(word)}`, word])).values()];
}

/** A bare name or path is a role's. A session's ARN, as `aws sts get-caller-identity` prints it, is its role. */
export function parsePrincipal(typed: string): PrincipalRef {
  const text = typed.trim().replace(/:sts::(\d+):assumed-role\/([^/]+)\/.*/, ":iam::$1:role/$2");
  return parsePrincipalRef(/:|^(role|user|group)\/|^$/i.test(text) ? text : `role/${text.replace(/^\//, "")}`);
}
