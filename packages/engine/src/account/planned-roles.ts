import type { Principal } from "@lanyard/core";
import { formatMark, MARK_KEY } from "@lanyard/core/plan";
import type { PlannedChange, Runtime } from "../runtime.ts";
import { accountOfScope } from "../scopes.ts";
import { POD_ROLE } from "../state/pod-roles.ts";

/** Roles that are not made yet, so that a plan shows what they will be given. */
export function plannedRoles({ partition, deployment }: Runtime, account: string, planned: PlannedChange[]) {
  return planned.flatMap(({ scope, kind, action, after }): Principal[] => {
    if (accountOfScope(scope) !== account || (kind !== "role" && kind !== POD_ROLE) || action !== "create") return [];
    const { name, path } = after as Principal;
    const arn = `arn:${partition}:iam::${account}:role${path}${name}`;
    const tags = { [MARK_KEY]: formatMark({ deployment, claim: "planned" }) };
    return [{ type: "role", account, name, path, arn, id: "PLANNED", tags, groups: [] }];
  });
}
