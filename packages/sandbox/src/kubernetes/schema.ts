/** What a definition's schema does to a custom resource. CEL rules and formats are not evaluated. */

import { isMapping } from "./objects.ts";

export interface Schema {
  type?: string;
  properties?: Record<string, Schema | undefined>;
  additionalProperties?: Schema;
  items?: Schema;
  default?: unknown;
  nullable?: boolean;
  required?: string[];
  enum?: unknown[];
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  minimum?: number;
  maximum?: number;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-int-or-string"?: boolean;
}

const schemaOfField = ({ properties = {}, additionalProperties }: Schema, key: string) =>
  Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
const pathTo = (path: string, key: string) => (path ? `${path}.${key}` : key);

/** Drops nulls and unknown fields, and fills in defaults. The paths of unknown fields are added to `unknown`. */
export function pruneAndDefault(schema: Schema, value: unknown, unknown: string[] = [], path = ""): unknown {
  const { items, properties = {} } = schema;
  if (Array.isArray(value) && items)
    return value.map((item, index) => pruneAndDefault(items, item, unknown, `${path}[${index}]`));
  if (!isMapping(value)) return value;
  const keys = new Set([...Object.keys(value), ...Object.keys(properties)]);
  const fields = [...keys].flatMap((key) => {
    const field = schemaOfField(schema, key);
    const isEnvelope = !path && ["apiVersion", "kind", "metadata"].includes(key);
    if (isEnvelope || (!field && schema["x-kubernetes-preserve-unknown-fields"])) return [[key, value[key]]];
    if (!field) {
      unknown.push(pathTo(path, key));
      return [];
    }
    const given = value[key] === null && field.nullable ? null : (value[key] ?? field.default);
    return given === undefined ? [] : [[key, pruneAndDefault(field, given, unknown, pathTo(path, key))]];
  });
  return Object.fromEntries(fields);
}

function hasType(schema: Schema, value: unknown): boolean {
  if (schema["x-kubernetes-int-or-string"]) return typeof value === "string" || Number.isInteger(value);
  if (schema.type === "object") return isMapping(value);
  if (schema.type === "array") return Array.isArray(value);
  if (schema.type === "integer") return Number.isInteger(value);
  return !schema.type || typeof value === schema.type;
}

const isOutside = (size: number, least = -Infinity, most = Infinity) => size < least || size > most;

function faultInValue(schema: Schema, value: unknown): string | undefined {
  const passing = (choices: Schema[]) => choices.filter((choice) => schemaFaults(choice, value).length === 0).length;
  if (!hasType(schema, value)) return `must be of type ${schema.type ?? "integer or string"}`;
  if (schema.enum && !schema.enum.includes(value)) return `Unsupported value: ${JSON.stringify(value)}`;
  if (schema.anyOf && passing(schema.anyOf) === 0) return "must validate at least one schema (anyOf)";
  if (schema.oneOf && passing(schema.oneOf) !== 1) return "must validate one and only one schema (oneOf)";
  if (typeof value === "number" && isOutside(value, schema.minimum, schema.maximum)) return "is out of range";
  if (Array.isArray(value) && isOutside(value.length, schema.minItems, schema.maxItems))
    return "has too few or too many items";
  if (typeof value !== "string") return undefined;
  if (isOutside([...value].length, schema.minLength, schema.maxLength)) return "is too short or too long";
  return schema.pattern && !new RegExp(schema.pattern).test(value) ? `should match '${schema.pattern}'` : undefined;
}

export function schemaFaults(schema: Schema | undefined, value: unknown, path = ""): string[] {
  if (!schema || value === undefined || (value === null && schema.nullable)) return [];
  const fault = faultInValue(schema, value);
  if (fault) return [`${path}: ${fault}`];
  const faults = (schema.allOf ?? []).flatMap((part) => schemaFaults(part, value, path));
  if (Array.isArray(value))
    return [...faults, ...value.flatMap((item, index) => schemaFaults(schema.items, item, `${path}[${index}]`))];
  if (!isMapping(value)) return faults;
  return [
    ...faults,
    ...(schema.required ?? []).flatMap((key) => (key in value ? [] : `${pathTo(path, key)}: Required value`)),
    ...Object.keys(value).flatMap((key) => schemaFaults(schemaOfField(schema, key), value[key], pathTo(path, key))),
  ];
}

/** A structural schema gives every field a type, or says that it has none. */
export function structuralFaults(schema: Schema | undefined, path = "openAPIV3Schema"): string[] {
  if (!schema?.type && !schema?.["x-kubernetes-preserve-unknown-fields"] && !schema?.["x-kubernetes-int-or-string"])
    return [`${path}.type: Required value`];
  return [
    ...(schema.type === "array" ? structuralFaults(schema.items, `${path}.items`) : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([key, field]) => structuralFaults(field, `${path}.${key}`)),
  ];
}
