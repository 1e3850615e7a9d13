/** The sections of the file whose entries may have `each`. */

import * as z from "zod";
import { list, orElse, plainly } from "../fields.ts";
import { originOf, type Rule, withValues } from "../origin.ts";
import { type Entry, type EntryOptions, expandEntry } from "./expand.ts";
import { EACH_LIMITS, eachSchema } from "./values.ts";

/** The schemas that entries are read by, which Zod cannot see through the transforms below. */
const entrySchemas = new WeakMap<object, z.ZodType>();

function anyEntry(schema: z.ZodType) {
  const unread = z.unknown();
  entrySchemas.set(unread, schema);
  return unread;
}

function expandAll<T extends object>(
  schema: z.ZodType<T>,
  entries: Entry[],
  options: EntryOptions,
  context: z.RefinementCtx,
): (T & Rule)[] {
  const allowance = { ...EACH_LIMITS };
  return entries.flatMap((entry) => {
    const { rules, issues } = expandEntry(schema, entry, options, allowance);
    for (const issue of issues) context.addIssue({ ...issue, path: [entry.at, ...issue.path] });
    return rules;
  });
}

/** A section that is a list, such as `allow`. */
export const ruleList = <T extends object>(schema: z.ZodType<T>, options: EntryOptions = {}) =>
  list(anyEntry(schema)).transform((values, context) =>
    expandAll(
      schema,
      values.map((value, at) => ({ at, value })),
      options,
      context,
    ),
  );

/** A section that is a mapping. It is read into a list whose rules have a `key`, filled in like any other text. */
export function ruleMapping<T extends object>(schema: z.ZodType<T>, options: EntryOptions = {}) {
  const keyed = z.looseObject({ key: z.string() }).transform(({ key, ...value }, context) => {
    const { data, error } = schema.safeParse(value, { error: plainly });
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
    return { ...(data as T), key };
  });
  return orElse(z.record(z.string(), anyEntry(schema)), {}).transform((mapping, context) => {
    const entries = Object.entries(mapping).flatMap(([at, value]): Entry[] => {
      const fields = z
        .looseObject({ key: z.never('Unknown key "key".').optional() })
        .safeParse(value ?? {}, { error: plainly });
      for (const issue of fields.error?.issues ?? []) context.addIssue({ ...issue, path: [at, ...issue.path] });
      return fields.data ? [{ at, value: { ...fields.data, key: at } }] : [];
    });
    const rules = expandAll(keyed, entries, options, context);
    const seen = new Set<string>();
    for (const rule of rules) {
      const { entry = rule.key, values } = originOf(rule) ?? {};
      const message = withValues(`Two entries are named "${rule.key}". Put each's names in the key.`, values);
      if (seen.has(rule.key)) context.addIssue({ code: "custom", path: [entry], message });
      seen.add(rule.key);
    }
    return rules;
  });
}

function inputSchemaOf(schema: z.ZodType) {
  const { $schema, ...described } = z.toJSONSchema(schema, { io: "input" });
  return described;
}

/** For `z.toJSONSchema`: describes an entry by its own schema, and `each`. */
export function describeEntry({ zodSchema, jsonSchema }: { zodSchema: object; jsonSchema: object }): void {
  const schema = entrySchemas.get(zodSchema);
  if (!schema) return;
  const entry = inputSchemaOf(schema);
  const scalar = { type: ["string", "number", "boolean"] };
  const each = {
    description: eachSchema.description,
    type: "object",
    additionalProperties: { anyOf: [{ type: "array", items: scalar }, scalar] },
  };
  Object.assign(jsonSchema, entry, { properties: { each, ...entry.properties } });
}

/** Zod knows nothing of lines, so they are added once it has finished. */
export function addLines(config: object, lineOf: (path: PropertyKey[]) => number): void {
  for (const [name, rules] of Object.entries(config)) {
    for (const origin of Array.isArray(rules) ? rules.map(originOf) : []) {
      if (origin) origin.line = lineOf([name, origin.entry]);
    }
  }
}
