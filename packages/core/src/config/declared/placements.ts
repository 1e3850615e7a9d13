/**
 * IAM cannot rename or move a role, and remaking one would break every entry and trust that names it. So what was made
 * for a key stays that key's resource, whatever the file now says of its name or path.
 */

import type { Config } from "../types.ts";
import { poolName } from "./pools.ts";
import { type DeclaredIam, type Named, type Permissions, SECTIONS, type Section } from "./types.ts";

export interface Placement {
  name: string;
  path: string;
  /** Of a node pool, whose name in IAM begins with it. */
  region?: string;
}

/** By `placementKey`. */
export type Placements = Record<string, Placement>;

export const placementKey = (section: Section, key: string): string => `${section}.${key}`;

type Item = Named & { region?: string; instanceProfile?: string };

/** What each key makes. A pool that brings its own instance profile makes nothing. */
export const madeBy = (iam: DeclaredIam, section: Section): Item[] =>
  (iam[section] as Item[]).filter((item) => !item.instanceProfile);

export const nameInIam = (section: Section, item: Omit<Placement, "path">, homeRegion: string): string =>
  section === "nodePools" ? poolName(item, homeRegion) : item.name;

function renamesIn(iam: DeclaredIam, placements: Placements, homeRegion: string) {
  return SECTIONS.flatMap((section) => {
    const nameOf = (item: Omit<Placement, "path">) => nameInIam(section, item, homeRegion);
    const items = madeBy(iam, section);
    const keys = new Map(items.map((item) => [nameOf(item).toLowerCase(), item.key]));
    return items.flatMap((item) => {
      const made = placements[placementKey(section, item.key)];
      // When another key has taken over the old name, the resource is still declared, and this one is new.
      const renamed =
        made && nameOf(made) !== nameOf(item) && (keys.get(nameOf(made).toLowerCase()) ?? item.key) === item.key;
      return renamed ? { section, item, made, refusal: { section, name: nameOf(made), asked: nameOf(item) } } : [];
    });
  });
}

/** The configuration with each resource, and all that refers to it, under the name that it was made with. */
export function asPlaced(config: Config, placements: Placements, homeRegion: string): Config {
  const { iam } = config;
  if (!iam) return config;
  const renames = renamesIn(iam, placements, homeRegion);
  const kept = (section: Section, name: string) =>
    renames.find((one) => one.section === section && one.item.name === name)?.made.name ?? name;
  const named = <T extends Named>(item: T): T => {
    const { name, region } = renames.find((one) => one.item === item)?.made ?? {};
    return { ...item, ...(name && { name }), ...(region && { region }) };
  };
  const holding = <T extends Named & Pick<Permissions, "policies">>(item: T): T => ({
    ...named(item),
    policies: item.policies.map((policy) => kept("policies", policy)),
  });
  const roles = new Map(iam.roles.map(({ key, name }) => [name, placements[placementKey("roles", key)]]));

  const grants = config.grants.map((grant) => {
    const { principal } = grant;
    const { name, path } = (principal.declared && roles.get(principal.name)) || principal;
    const moved = name === kept("roles", principal.name) && (name !== principal.name || path !== principal.path);
    return moved ? { ...grant, principal: { ...principal, name, path } } : grant;
  });
  if (renames.length === 0 && grants.every((grant, index) => grant === config.grants[index])) return config;

  return {
    ...config,
    grants,
    iam: {
      ...iam,
      policies: iam.policies.map(named),
      roles: iam.roles.map(holding),
      users: iam.users.map(holding),
      groups: iam.groups.map((group) => ({ ...holding(group), users: group.users.map((user) => kept("users", user)) })),
      nodePools: iam.nodePools.map(holding),
      renames: [...(iam.renames ?? []), ...renames.map(({ refusal }) => refusal)],
    },
  };
}
