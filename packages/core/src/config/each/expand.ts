/** Turns one entry of a section into its rules. */

import type * as z from "zod";
import {
  CLUSTER_PLACEHOLDERS,
  fillPlaceholders,
  fillText,
  mapTexts,
  type Placeholder,
  type PlaceholderValues,
  placeholdersIn,
} from "../../placeholders.ts";
import { orProblem } from "../../typed.ts";
import { plainly } from "../fields.ts";
import { ORIGIN, type Rule, withValues } from "../origin.ts";
import { restorePlaceholders, standInsFor } from "./stand-ins.ts";
import { combinationsOf, countCombinations, EACH_LIMITS, type Each, eachSchema } from "./values.ts";

export interface EntryOptions {
  /** Placeholders work in every entry, and not only in those with `each`. */
  alwaysFilled?: boolean;
  /** `{namespace}` has a value too. */
  hasNamespace?: boolean;
}

export interface Entry {
  /** Its index or key in the section. */
  at: number | string;
  value: unknown;
}

/** What `each` may still make in a section. */
export type Allowance = typeof EACH_LIMITS;

type Issue = z.core.$ZodIssue;
type Expansion<T> = { rules: T[]; issues: Issue[] };

const issueAt = (path: PropertyKey[], message: string): Issue => ({ code: "custom", path, message });
const refused = (issues: Issue[]) => ({ rules: [], issues });

const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function parseEntry<T extends object>(schema: z.ZodType<T>, { at, value }: Entry): Expansion<T & Rule> {
  const { data, error } = schema.safeParse(value, { error: plainly });
  return error ? refused(error.issues) : { rules: [{ ...data, [ORIGIN]: { entry: at, line: 0 } }], issues: [] };
}

const isChoosing = (field: PropertyKey | undefined, placeholder: string) =>
  field === "clusters" || (field === "match" && placeholder === "namespace");

function checkNames(template: object, each: Each, standIns: PlaceholderValues) {
  const issues: Issue[] = [];
  const used = new Set<string>();
  const own = Object.fromEntries(Object.keys(each).map((name) => [name, name]));
  mapTexts(template, (text, path) => {
    const names = placeholdersIn(text);
    const filled = orProblem(() => fillText(text, { ...standIns, ...own }));
    const early = names.find((name) => Object.hasOwn(standIns, name) && isChoosing(path[0], name));
    if (typeof filled !== "string") issues.push(issueAt(path, filled.problem));
    else if (early)
      issues.push(
        issueAt(
          path,
          `{${early}} has no value until the ${early === "namespace" ? "namespaces" : "clusters"} are chosen.`,
        ),
      );
    for (const name of names) used.add(name);
    return text;
  });
  const misspelt = issues.length > 0;
  for (const name of Object.keys(each)) {
    const report = (message: string) => issues.push(issueAt(["each", name], message));
    if (!/^[A-Za-z][\w-]*$/.test(name)) report("A name holds letters, digits, _ and -, and begins with a letter.");
    else if (Object.hasOwn(standIns, name)) report(`{${name}} has a value already. Choose another name.`);
    else if (!used.has(name) && !misspelt)
      report(`Nothing in this entry holds {${name}}, so its copies would be alike.`);
  }
  return { issues, usedStandIns: Object.fromEntries(Object.entries(standIns).filter(([name]) => used.has(name))) };
}

function spend(allowance: Allowance, copies: number, template: object): string | undefined {
  const characters = copies * JSON.stringify(template).length;
  if (copies > allowance.rules) {
    return `This makes ${copies} rules, and each may make ${EACH_LIMITS.rules} in one section altogether.`;
  }
  if (characters > allowance.characters) return "With these copies the section is larger than the limit of 4 MiB.";
  allowance.rules -= copies;
  allowance.characters -= characters;
  return undefined;
}

/** A fault of the entry is said once. A fault of some values is said for each of them. */
function summarise(copies: { values: PlaceholderValues; issues: Issue[] }[]): Issue[] {
  const byPlace = new Map<string, { issue: Issue; values: PlaceholderValues }[]>();
  for (const { values, issues } of copies) {
    for (const [index, issue] of issues.entries()) {
      const earlier = issues.slice(0, index).filter(({ path }) => path.join() === issue.path.join());
      const place = `${issue.path.join()} ${earlier.length}`;
      byPlace.set(place, [...(byPlace.get(place) ?? []), { issue, values }]);
    }
  }
  return [...byPlace.values()].flatMap((found) => {
    const inAll = found.length === copies.length;
    const alike = inAll && found.length > 1 && new Set(found.map(({ issue }) => issue.message)).size === 1;
    return found.slice(0, inAll ? 1 : undefined).map(({ issue, values }) => {
      const plain = alike || issue.code === "unrecognized_keys";
      return plain ? issue : { ...issue, message: withValues(issue.message, values) };
    });
  });
}

export function expandEntry<T extends object>(
  schema: z.ZodType<T>,
  entry: Entry,
  { alwaysFilled, hasNamespace }: EntryOptions,
  allowance: Allowance,
): Expansion<T & Rule> {
  if (!isMapping(entry.value) || !(alwaysFilled || "each" in entry.value)) return parseEntry(schema, entry);
  const { each: typed, ...template } = entry.value;
  const { data: each, error } = eachSchema.safeParse(typed, { error: plainly });
  if (error) return refused(error.issues.map((issue) => ({ ...issue, path: ["each", ...issue.path] })));

  const known: Placeholder[] = [...CLUSTER_PLACEHOLDERS, ...(hasNamespace ? (["namespace"] as const) : [])];
  const { issues, usedStandIns } = checkNames(template, each, standInsFor(known));
  if (issues.length > 0) return refused(issues);
  const repeats = Object.keys(each).length > 0;
  const tooMuch = repeats && spend(allowance, countCombinations(each), template);
  if (tooMuch) return refused([issueAt(["each"], tooMuch)]);

  const restore = (text: string) => restorePlaceholders(text, usedStandIns);
  const copies = combinationsOf(each).map((values) => {
    const copy = orProblem(() => {
      const { rules, issues } = parseEntry(schema, {
        ...entry,
        value: fillPlaceholders(template, { ...usedStandIns, ...values }),
      });
      return {
        rules: rules.map((rule) => ({
          ...mapTexts(rule, restore),
          ...(Object.keys(usedStandIns).length > 0 && { hasPlaceholders: true as const }),
          [ORIGIN]: { entry: entry.at, line: 0, ...(repeats && { values }) },
        })),
        issues: mapTexts(issues, restore),
      };
    });
    return { values, ...("problem" in copy ? refused([issueAt([], copy.problem)]) : copy) };
  });
  return { rules: copies.flatMap(({ rules }) => rules), issues: summarise(copies) };
}
