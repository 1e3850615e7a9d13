import { customResourceRole } from "./cluster-roles.ts";
import { type CustomKind, customResourceDefinition } from "./definition.ts";
import { OPERATOR_CUSTOM_KINDS } from "./operator.ts";
import { POD_ROLE_KIND } from "./pod-role.ts";

export const CUSTOM_KINDS: CustomKind[] = [POD_ROLE_KIND, ...OPERATOR_CUSTOM_KINDS];

/** All that a cluster needs for teams to write these kinds. */
export const customResourceManifests = (kinds = CUSTOM_KINDS) => [
  ...kinds.map(customResourceDefinition),
  customResourceRole("view", kinds),
  customResourceRole("edit", kinds),
];
