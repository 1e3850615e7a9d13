/** Names in braces, such as `{cluster}`, in the parts of the file that may hold them. */

import { partitionOf } from "./arn.ts";
import type { Cluster } from "./model.ts";
import { Mistyped, suggest } from "./typed.ts";

export type PlaceholderValues = Record<string, string>;

export const CLUSTER_PLACEHOLDERS = ["partition", "account", "region", "cluster"] as const;
export type Placeholder = (typeof CLUSTER_PLACEHOLDERS)[number] | "namespace";

// The first two alternatives take IAM's ${…} and aws-auth's {{…}}, so that the third never sees them.
const BRACES = /\$\{[^{}]*\}|\{\{[^{}]*\}\}|\{([\w .-]+)\}/g;

export const placeholdersIn = (text: string): string[] => [...text.matchAll(BRACES)].flatMap(([, name]) => name ?? []);

export const placeholdersOf = ({ account, region, name }: Pick<Cluster, "account" | "region" | "name">) => ({
  partition: partitionOf(region),
  account,
  region,
  cluster: name,
});

/** Throws `Mistyped` for a name that has no value. */
export function fillText(text: string, values: PlaceholderValues): string {
  return text.replace(BRACES, (whole, name?: string) => {
    if (name === undefined) return whole;
    const value = Object.hasOwn(values, name) ? values[name] : undefined;
    if (value === undefined) throw new Mistyped(`${whole} has no value here. ${suggest(name, Object.keys(values))}`);
    return value;
  });
}

/** Copies plain data with every text changed, keys too. Throws `Mistyped` if two keys become one. */
export function mapTexts<T>(data: T, change: (text: string, path: PropertyKey[]) => string): T {
  const copy = (value: unknown, path: PropertyKey[]): unknown => {
    if (typeof value === "string") return change(value, path);
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item, index) => copy(item, [...path, index]));
    const entries = new Map<string, unknown>();
    for (const [typed, inner] of Object.entries(value)) {
      const key = change(typed, [...path, typed]);
      // One of the two would be lost, and it may be a condition.
      if (entries.has(key)) throw new Mistyped(`Two keys of one mapping both become "${key}".`);
      entries.set(key, copy(inner, [...path, typed]));
    }
    return Object.fromEntries(entries);
  };
  return copy(data, []) as T;
}

/** Fills every text in plain data. Throws `Mistyped`. */
export const fillPlaceholders = <T>(data: T, values: PlaceholderValues): T =>
  mapTexts(data, (text) => fillText(text, values));
