/** What may stand under `each`, and the copies of an entry that it asks for. */

import * as z from "zod";
import type { PlaceholderValues } from "../../placeholders.ts";
import { list, mistyped, orElse, parsed } from "../fields.ts";

/** For each section of the file. */
export const EACH_LIMITS = { rules: 2000, characters: 4_194_304 };

// Every other character means something in some pattern, word or ARN, and so could widen the rule that it is put in.
const value = parsed((typed) =>
  /^[A-Za-z0-9][\w.@-]{0,127}$/.test(typed)
    ? typed
    : mistyped(
        `"${typed}" cannot be a value of each. Use up to 128 letters, digits and _ . @ -, beginning with a letter or digit. Wildcards and separators belong in the rule.`,
      ),
);

export const eachSchema = orElse(z.record(z.string(), list(value)), {}).describe(
  "Makes one rule for each value, or each combination of values, with {name} filled in.",
);

export type Each = z.output<typeof eachSchema>;

export const countCombinations = (each: Each): number =>
  Object.values(each).reduce((count, values) => count * new Set(values).size, 1);

/** In the order written, with the last name changing fastest. A value that is repeated counts once. */
export function combinationsOf(each: Each): PlaceholderValues[] {
  if (Object.values(each).some((values) => values.length === 0)) return [];
  return Object.entries(each).reduce<PlaceholderValues[]>(
    (partial, [name, values]) =>
      partial.flatMap((some) => [...new Set(values)].map((one) => ({ ...some, [name]: one }))),
    [{}],
  );
}
