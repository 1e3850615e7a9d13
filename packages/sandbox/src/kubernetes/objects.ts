import { refuse } from "../service.ts";

export interface KubeObject {
  [field: string]: unknown;
  metadata: {
    name: string;
    generateName?: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    generation?: number;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    finalizers?: string[];
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** RFC 7386. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isMapping(patch)) return patch;
  const base = isMapping(target) ? target : {};
  const keys = [...new Set([...Object.keys(base), ...Object.keys(patch)])].filter((key) => patch[key] !== null);
  return Object.fromEntries(keys.map((key) => [key, key in patch ? mergePatch(base[key], patch[key]) : base[key]]));
}

export const refuseAsModified = (resource: string, name: string): never =>
  refuse("Conflict", `Operation cannot be fulfilled on ${resource} "${name}": the object has been modified`, 409);
