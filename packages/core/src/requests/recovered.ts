import type { GrantOptions } from "../config/types.ts";
import type { Word } from "../model.ts";
import { firstEnd, type Grant } from "./grant.ts";
import { type Request, requestedGrants } from "./sources.ts";
import { formatWord } from "./words.ts";

/** What a marked resource says of itself. */
export interface MarkedResource {
  words: Word[];
  /** From its mark: when the first of its grants ends. */
  until?: number;
  options?: GrantOptions;
}

/** Counts as the file's, so that recovering with the wrong file is held by `maxRemovals` like any other change to it. */
const UNKNOWN = { type: "file", key: "(recovered)" } as const;

const sameWord = (a: Word, b: Word) => a.kind === b.kind && formatWord(a) === formatWord(b);

/** The grants of a lost claim: each word that the resource gives, traced to what requests it now. */
export function recoveredGrants({ words, until, options }: MarkedResource, requests: Request[]): Grant[] {
  const requested = requests
    .flatMap(requestedGrants)
    .filter((requested) => words.some((word) => sameWord(word, requested.word)));
  // If they do not explain the mark, one has changed since, and no word may outlast what the mark says.
  const explained = firstEnd(requested) === until;
  const traced = requested.map(({ preapproved, ...grant }) =>
    explained ? grant : { ...grant, until: firstEnd([grant, { until }]) },
  );
  const untraced = words
    .filter((word) => !requested.some((requested) => sameWord(word, requested.word)))
    .map((word): Grant => {
      const unreadable = requests.find(({ kind, value }) => kind === word.kind && "problem" in value);
      return unreadable
        ? { source: unreadable.source, word, until }
        : { source: UNKNOWN, word, until, options, trust: "check" };
    });
  return [...traced, ...untraced];
}
