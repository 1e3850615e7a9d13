/** EKS's access policies cover no custom resource, so an entry gets a group for them, and the group a binding. */

import type { Grant } from "../../requests/grant.ts";
import type { EntrySpec } from "./entry.ts";
import { levelsIn, sortedSet } from "./identity.ts";

export interface ResourceAccess {
  level: "view" | "edit";
  /** It may be a pattern. Absent: all of them. */
  namespace?: string;
  group: string;
}

const PREFIX = "lanyard:custom-resources:";

export const isResourceGroup = (group: string): boolean => group.startsWith(PREFIX);

/** The policy for cluster-admin covers everything already. */
export function resourceAccessFor(grants: Grant[]): ResourceAccess[] {
  return levelsIn(grants).flatMap(({ level: granted, namespace }) => {
    const level = granted === "view" ? "view" : "edit";
    const group = PREFIX + (namespace ? `${level}:${namespace}` : level);
    return granted === "cluster-admin" ? [] : { level, namespace, group };
  });
}

export function withResourceGroups(entry: EntrySpec, grants: Grant[]): EntrySpec {
  return { ...entry, groups: sortedSet([...entry.groups, ...resourceAccessFor(grants).map(({ group }) => group)]) };
}
