/** Nobody hands out a right that they lack, unless they may `bind` or `escalate`. */

import type { EksCluster } from "../eks/cluster.ts";
import { refuse } from "../service.ts";
import type { KubeUser } from "./authenticate.ts";
import { mayDo, type Reference, rbacRulesOf, roleAt } from "./authorize.ts";
import { EVERYTHING } from "./default-roles.ts";
import type { KubeObject } from "./objects.ts";
import { RBAC } from "./resources.ts";
import { type Attributes, type Rule, rightsIn, ruleAllows, rulesOf } from "./rules.ts";

function rulesHandedOut(cluster: EksCluster, user: KubeUser, request: Attributes, object: KubeObject): Rule[] {
  const { namespace } = request;
  if (!request.resource?.endsWith("bindings")) {
    // A create has no name in its path, so `escalate` on named roles does not help it.
    if (mayDo(cluster, user, { ...request, verb: "escalate" })) return [];
    return object.aggregationRule ? EVERYTHING : rulesOf(object);
  }
  const reference = object.roleRef as Reference;
  const { name } = reference;
  const resource = reference.kind === "Role" ? "roles" : "clusterroles";
  if (mayDo(cluster, user, { verb: "bind", group: RBAC, resource, namespace, name })) return [];
  return rulesOf(roleAt(cluster, reference, namespace) ?? refuse("NotFound", `${resource} "${name}" not found`, 404));
}

/** Only rights held through RBAC count. Those of an access policy do not. */
export function refuseEscalation(cluster: EksCluster, user: KubeUser, request: Attributes, object: KubeObject): void {
  const rights = rulesHandedOut(cluster, user, request, object).flatMap(rightsIn);
  const held = rights.length > 0 ? rbacRulesOf(cluster, user, request.namespace) : [];
  if (!rights.every((right) => held.some((rule) => ruleAllows(rule, right))))
    refuse("Forbidden", `${user.username} is attempting to grant RBAC permissions not currently held`, 403);
}
