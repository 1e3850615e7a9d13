/** A plan's changes as who gains and who loses what. */

import type { Word } from "@lanyard/core";
import type { Row } from "@lanyard/core/documents";
import { type AssociationSpec, type EntrySpec, entryWords, rowWords } from "@lanyard/core/plan";
import { allowsWord } from "@lanyard/core/policy";
import { formatWord } from "@lanyard/core/requests";
import type { ScopedChange } from "@lanyard/operations/connect";
import { showWord } from "../present.ts";

/** Something that a principal has on a cluster. An access policy that no word stands for has only its text. */
interface Holding {
  principal: string;
  text: string;
  word?: Word;
}

export interface AccessChange {
  cluster: string;
  principal: string;
  gains: string[];
  loses: string[];
  /** What these changes leave it with. */
  keeps: string[];
  gainsAdmin: boolean;
  /** False where observe mode holds it back. */
  enforced: boolean;
}

const holding = (principal: string, word: Word): Holding => ({
  principal,
  word,
  text: showWord({ kind: word.kind, word: formatWord(word) }),
});

function entryHoldings({ key }: ScopedChange, spec: unknown): Holding[] {
  const { words, others } = entryWords(spec as EntrySpec);
  return [
    ...words.map((word) => holding(key, word)),
    ...others.map((name) => ({ principal: key, text: `policy:${name}` })),
  ];
}

const workloadHoldings = (text: string, ...roles: (string | undefined)[]): Holding[] =>
  roles.flatMap((principal) => (principal ? { principal, text } : []));

/** By kind. The other kinds only serve these, or are IAM's. */
const HOLDINGS: Record<string, (change: ScopedChange, spec: unknown) => Holding[]> = {
  entry: entryHoldings,
  "own-entry": entryHoldings,
  row: ({ key, principal = key }, spec) => rowWords(spec as Row).map((word) => holding(principal, word)),
  association: ({ key }, spec) =>
    workloadHoldings(`pod:${key}`, (spec as AssociationSpec).role, (spec as AssociationSpec).targetRole),
  "service-account": ({ key }, spec) => workloadHoldings(`irsa:${key}`, (spec as { role?: string }).role),
};

const holdingsIn = (change: ScopedChange, spec: unknown) => (spec ? (HOLDINGS[change.kind]?.(change, spec) ?? []) : []);

export const isAccessKind = (kind: string): boolean => Object.hasOwn(HOLDINGS, kind);

const covers = (held: Holding, other: Holding) =>
  held.text === other.text || Boolean(held.word && other.word && allowsWord(held.word, other.word));

const beyond = (some: Holding[], others: Holding[]) => some.filter((one) => !others.some((held) => covers(held, one)));
const textsOf = (holdings: Holding[]) => [...new Set(holdings.map(({ text }) => text))];
const isAdmin = ({ text }: Holding) => /^(cluster-admin(:|$)|group:system:masters$)/.test(text);

/** A move from a row to an entry is neither a gain nor a loss, and a higher level is no loss of the lower. */
export function accessChangesIn(changes: ScopedChange[]): AccessChange[] {
  type Sides = Pick<AccessChange, "cluster" | "principal" | "enforced"> & Record<"before" | "after", Holding[]>;
  const byHolder = new Map<string, Sides>();
  // What is released stays as it is.
  for (const change of changes.filter(({ action }) => action !== "release")) {
    const { scope: cluster, enforced = true } = change;
    for (const side of ["before", "after"] as const) {
      for (const held of holdingsIn(change, change[side])) {
        const id = `${cluster} ${held.principal} ${enforced}`;
        const sides = byHolder.get(id) ?? { cluster, principal: held.principal, enforced, before: [], after: [] };
        byHolder.set(id, sides);
        sides[side].push(held);
      }
    }
  }
  return [...byHolder.values()].map(({ before, after, ...holder }) => {
    const gained = beyond(after, before);
    const keeps = textsOf(after.filter((one) => !gained.includes(one)));
    return {
      ...holder,
      gains: textsOf(gained),
      loses: textsOf(beyond(before, after)),
      keeps,
      gainsAdmin: gained.some(isAdmin),
    };
  });
}
