/** Gathers waiting notices into one message. */

import { formatTime, MINUTE } from "@lanyard/core";
import type { Notice } from "../state/notices.ts";

/** Slack advises at most 4,000 characters, and Amazon Q Developer takes 8,000. */
const ROOM = 3500;
const LATE = 5 * MINUTE;

/** Slack reads a mention or a link only between `<` and `>`. */
export const escapeForSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const isElevation = ({ kinds }: Notice) => kinds.includes("elevation");

const linesOf = ({ text, command, at }: Notice, now: number) =>
  `${now - at > LATE ? `[${formatTime(at)}] ` : ""}${text}${command ? `\n    ${command}` : ""}`;

function countByKind(notices: Notice[]): string {
  const counts = new Map<string, number>();
  for (const { kinds } of notices) counts.set(kinds[0], (counts.get(kinds[0]) ?? 0) + 1);
  return [...counts].map(([kind, count]) => `${count} ${kind}`).join(", ");
}

/**
 * Elevations go first, since someone is waiting. With `countRest`, others that do not fit are only counted.
 * `covered` is what the message deals with; the remainder needs another.
 */
export function gatherMessage<T extends Notice>(notices: T[], now: number, { countRest }: { countRest: boolean }) {
  const ordered = [...notices.filter(isElevation), ...notices.filter((notice) => !isElevation(notice))];
  const lines: string[] = [];
  for (const notice of ordered) {
    const next = linesOf(notice, now);
    if (lines.length > 0 && escapeForSlack([...lines, next].join("\n")).length > ROOM) break;
    lines.push(next);
  }
  const shown = ordered.slice(0, lines.length);
  const counted = countRest ? ordered.slice(lines.length).filter((notice) => !isElevation(notice)) : [];
  if (counted.length > 0) lines.push(`And ${counted.length} more (${countByKind(counted)}). See lanyard history.`);
  return { text: lines.join("\n"), covered: [...shown, ...counted] };
}
