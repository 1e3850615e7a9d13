import { fillPlaceholders, type PlaceholderValues } from "../placeholders.ts";

/** Where in the file a rule was written. */
export interface Origin {
  /** The entry's index or key in its section. */
  entry: number | string;
  line: number;
  /** What `each` gave this copy of the entry. */
  values?: PlaceholderValues;
}

/** A symbol survives a spread and is left out of JSON, so a rule's line never reaches the file's digest. */
export const ORIGIN = Symbol("origin");

export interface Rule {
  [ORIGIN]?: Origin;
  /** Its texts still hold placeholders, which get their values once the cluster is known. */
  hasPlaceholders?: true;
}

export const originOf = (rule: Rule): Origin | undefined => rule[ORIGIN];

export const formatValues = (values: PlaceholderValues = {}): string =>
  Object.entries(values)
    .map(([name, value]) => `${name}: ${value}`)
    .join(", ");

/** Adds to a message which copy of an entry it is about. */
export const withValues = (message: string, values?: PlaceholderValues): string =>
  formatValues(values) ? `${message} (${formatValues(values)})` : message;

/** Such as `line 12 (team: payments)`. What the `iam` section implies has no origin. */
export function formatOrigin(rule: Rule): string | undefined {
  const origin = originOf(rule);
  return origin && withValues(`line ${origin.line}`, origin.values);
}

/** The rule with its placeholders filled. Throws `Mistyped`. */
export function fillRule<T extends Rule>(rule: T, values: PlaceholderValues): T {
  if (!rule.hasPlaceholders) return rule;
  return { ...fillPlaceholders(rule, values), hasPlaceholders: undefined, [ORIGIN]: rule[ORIGIN] };
}
