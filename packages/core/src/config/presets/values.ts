/** Reads a workload's `with`. Nothing typed can reach past the name in an ARN. */

import { listOf } from "../../documents/iam-policy/document.ts";
import { Mistyped, suggest } from "../../typed.ts";
import { flag } from "../fields.ts";
import type { Preset, PresetInput, ResourceType } from "./types.ts";

/** A flag, or what a list's `<name>` stands for. */
export type Values = Record<string, boolean | string[]>;

const MAX_VALUES = 50;
const MAX_LENGTH = 600;

const PLACEHOLDER = /\{(partition|account|region|cluster|namespace)\}/g;
const ARN_FIELDS: Record<string, string> = { partition: "aws[a-z-]*", region: "[a-z\\d-]+", account: "\\d{12}" };

/** Matches an ARN up to its name. Each field is written out or is its own placeholder, and never a pattern. */
const startOf = (type: ResourceType) =>
  new RegExp(`^${type.arn.replace(PLACEHOLDER, (_, field: string) => `(?:${ARN_FIELDS[field]}|\\{${field}\\})`)}`);

function readResource(type: ResourceType, value: unknown, key: string): string {
  if (typeof value !== "string" && typeof value !== "number")
    throw new Mistyped(`with.${key} must be text or a list of texts. Put a value that starts with { in quotes.`);
  const typed = String(value).trim();
  if (typed.length > MAX_LENGTH) throw new Mistyped(`with.${key} has a value of over ${MAX_LENGTH} characters.`);
  const refusal = (why: string) => new Mistyped(`with.${key}: "${typed}" ${why}`);

  const normal = type.normal?.(typed) ?? typed;
  const start = startOf(type).exec(normal)?.[0] ?? "";
  const name = normal.slice(start.length);
  const filled = name.replace(PLACEHOLDER, "xxx");
  if (!type.patterns && /[*?]/.test(name)) throw refusal(`is a pattern. Name each one, such as ${type.example}.`);
  if (/^[^A-Za-z\d]*\*/.test(filled))
    throw refusal(`could match every name. Start with a prefix, such as ${type.example}, or write a statement.`);
  if (!type.name.test(filled))
    throw refusal(
      `is not ${type.noun}, such as ${type.example}${type.arn && ", or its ARN with no * before the name"}.`,
    );

  if (start) return normal;
  const whole = !type.suffix || name.endsWith("*") || (type.suffix.startsWith("/") && name.includes("/"));
  return type.arn + name + (whole ? "" : type.suffix);
}

function readInput(input: PresetInput, value: unknown, key: string): Values[string] {
  if (input.type === "flag") {
    const { data } = flag.safeParse(value ?? input.default);
    if (data === undefined) throw new Mistyped(`with.${key} must be true or false.`);
    return data;
  }
  const typed = listOf(value ?? undefined);
  // An empty list would fall back on the default, which is wider than any value.
  if (input.default && value !== undefined && typed.length === 0)
    throw new Mistyped(`with.${key} is empty. Give ${input.of.noun}, or leave the key out.`);
  if (typed.length > MAX_VALUES)
    throw new Mistyped(`with.${key} has ${typed.length} values, and the limit is ${MAX_VALUES}.`);
  const resources = new Set(typed.map((one) => readResource(input.of, one, key)));
  return resources.size > 0 ? [...resources].sort() : (input.default ?? []);
}

export const isSet = (value: Values[string] | undefined): boolean =>
  Array.isArray(value) ? value.length > 0 : !!value;

/** The inputs that a workload must give. Each entry lists alternatives. */
export const requiredInputs = ({ inputs = {}, needsOneOf }: Preset): string[][] => [
  ...Object.entries(inputs).flatMap(([key, input]) => (input.type === "list" && input.required ? [[key]] : [])),
  ...(needsOneOf ? [needsOneOf] : []),
];

export function readValues(preset: Preset, given: Record<string, unknown>): Values {
  const { name, inputs = {} } = preset;
  const known = Object.keys(inputs);
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const advice = known.length > 0 ? suggest(unknown, known) : "It takes none.";
    throw new Mistyped(`The preset ${name} has no value ${JSON.stringify(unknown)}. ${advice}`);
  }
  const values = Object.fromEntries(
    Object.entries(inputs).map(([key, input]) => [key, readInput(input, given[key], key)]),
  );
  const missing = requiredInputs(preset).find((keys) => !keys.some((key) => isSet(values[key])));
  if (missing) {
    const wanted = missing.map((key) => `with.${key} (${inputs[key]?.description})`);
    throw new Mistyped(`The preset ${name} needs ${wanted.join(" or ")}.`);
  }
  return values;
}
