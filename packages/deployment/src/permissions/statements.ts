import { OWN_ROLES } from "@lanyard/core";
import type { Conditions, Statement } from "@lanyard/core/documents";
import { sortedSet } from "@lanyard/core/plan";
import { roleName } from "../names.ts";

/** With no resources, no statement. */
export function allow(service: string, actions: string[], resources: string[], Condition?: Conditions): Statement[] {
  const Action = actions.map((action) => `${service}:${action}`);
  return resources.length > 0
    ? [{ Effect: "Allow", Action, Resource: sortedSet(resources), ...(Condition && { Condition }) }]
    : [];
}

/** Of any stage. */
export const ownRolesIn = (partition: string, account: string): string[] =>
  ["lanyard", ...OWN_ROLES.map((role) => roleName("*", role))].map(
    (name) => `arn:${partition}:iam::${account}:role/${name}`,
  );

/** The managed policies of those roles. */
export const ownPoliciesIn = (partition: string, account: string): string =>
  `arn:${partition}:iam::${account}:policy/lanyard-*-permissions-*`;
