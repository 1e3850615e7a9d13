import { closest, distance } from "fastest-levenshtein";

/** Something that a person typed cannot be read. The message names the cause and the likely fix. */
export class Mistyped extends Error {}

export function orProblem<T>(read: () => T): T | { problem: string } {
  try {
    return read();
  } catch (error) {
    if (error instanceof Mistyped) return { problem: error.message };
    throw error;
  }
}

/** Whether one could be a slip of the hand for the other. */
export const isNear = (typed: string, known: string): boolean =>
  distance(typed.toLowerCase(), known.toLowerCase()) <= Math.max(2, typed.length / 2);

/** The sentence that follows "… is not known". */
export function suggest(typed: string, known: readonly string[]): string {
  if (known.length === 0) return "None is declared.";
  const nearest = known.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? closest(typed, known);
  return isNear(typed, nearest)
    ? `Did you mean "${nearest}"?`
    : `The nearest is "${nearest}", of ${known.slice(0, 20).join(", ")}.`;
}

export function oneOf<T extends string>(typed: string, known: readonly T[], noun: string): T {
  const found = known.find((name) => name === typed.trim().toLowerCase());
  if (!found) throw new Mistyped(`"${typed}" is not ${noun}. ${suggest(typed, known)}`);
  return found;
}

/** A command cannot do what was asked. The message is all that the person needs to see. */
export class UserError extends Error {}
