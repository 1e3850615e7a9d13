/** What a mapping keeps of its old levels while a higher one cannot be put in place, so that a grant costs nothing. */

import type { Word } from "../../model.ts";
import { allowsWord } from "../../policy/allow.ts";
import { type EntrySpec, policiesFor } from "./entry.ts";
import { sortedSet } from "./identity.ts";
import { entryWords, rowWords } from "./to-words.ts";

/** Whether `word` is a level that one of `words` gives too. */
export const isLevelWithin = (word: Word, words: Word[]): boolean =>
  "level" in word && words.some((one) => allowsWord(one, word));

export const levelGroupsWithin = (groups: string[], words: Word[]): string[] =>
  groups.filter((group) =>
    rowWords({ arn: "", username: "", groups: [group] }).some((one) => isLevelWithin(one, words)),
  );

/** `after`, with each level of `before` that it includes. */
export function entryKeepingLevels(before: EntrySpec, after: EntrySpec): EntrySpec {
  const { words } = entryWords(after);
  const kept = entryWords(before).words.filter((word) => isLevelWithin(word, words));
  const levels = [...words, ...kept].filter((word) => "level" in word);
  return {
    ...after,
    groups: sortedSet([...after.groups, ...levelGroupsWithin(before.groups, words)]),
    policies: { ...after.policies, ...policiesFor(levels) },
  };
}
