/** Finds where the copy of an entry for one value reaches what belongs to the copy for another. */

import { resourceCovers } from "../../documents/iam-policy/covers.ts";
import { matchesPattern } from "../../pattern.ts";
import { formatValues, originOf, type Rule } from "../origin.ts";

/** A rule's patterns, by what they name. Only patterns for the same sort of thing are compared. */
export type PatternsOf<T> = (rule: T) => Record<string, string[]>;

/** More would bury the file's other warnings. */
const MOST_FOR_ONE_ENTRY = 10;

// In an ARN, IAM's * also crosses slashes.
const reaches = (wide: string, narrow: string) =>
  wide.startsWith("arn:") ? resourceCovers(wide, narrow) : matchesPattern(wide, narrow);

function* overlapsAmong(copies: { values: string; patterns: string[] }[]) {
  const owners = new Map(
    copies.toReversed().flatMap((copy) => copy.patterns.map((pattern) => [pattern, copy] as const)),
  );
  for (const [wide, owner] of owners) {
    if (!wide.includes("*")) continue;
    const [start, end] = [wide.slice(0, wide.indexOf("*")), wide.slice(wide.lastIndexOf("*") + 1)];
    for (const [narrow, neighbour] of owners) {
      if (!narrow.startsWith(start) || !narrow.endsWith(end)) continue;
      // A pattern that both copies have does not depend on what tells them apart.
      if (neighbour.patterns.includes(wide) || owner.patterns.includes(narrow)) continue;
      if (reaches(wide, narrow)) yield `${wide} (${owner.values}) also reaches ${narrow} (${neighbour.values}).`;
    }
  }
}

/** Each message comes with the index or key of its entry. */
export function findOverlaps<T extends Rule>(rules: T[], patternsOf: PatternsOf<T>): [number | string, string][] {
  const entries = new Map<number | string, { values: string; patterns: Record<string, string[]> }[]>();
  for (const rule of rules) {
    const { entry = 0, values } = originOf(rule) ?? {};
    if (!values) continue;
    const copies = entries.get(entry) ?? [];
    copies.push({ values: formatValues(values), patterns: patternsOf(rule) });
    entries.set(entry, copies);
  }
  return [...entries].flatMap(([entry, copies]) => {
    const found: [number | string, string][] = [];
    for (const noun of Object.keys(copies[0]?.patterns ?? {})) {
      const ofNoun = copies.map(({ values, patterns }) => ({ values, patterns: patterns[noun] ?? [] }));
      for (const overlap of overlapsAmong(ofNoun)) {
        if (found.push([entry, `The ${noun} pattern ${overlap}`]) === MOST_FOR_ONE_ENTRY) return found;
      }
    }
    return found;
  });
}
