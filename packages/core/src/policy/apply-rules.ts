import { isAssumedByLanyard } from "../config/organization.ts";
import { POD_ROLE_PATHS } from "../config/pod-roles.ts";
import type { ClusterSettings, Config } from "../config/types.ts";
import type { Cluster, Principal, Word } from "../model.ts";
import { namespaceOwning } from "../namespaces/iam.ts";
import { principalKeyOf, principalKeyOfArn } from "../principal-key.ts";
import { isOwnRole, refersTo } from "../principals.ts";
import { denied, expired, invalid, pending, type Verdict } from "../reasons.ts";
import type { Grant, RequestedGrant } from "../requests/grant.ts";
import { formatTime } from "../time.ts";
import { explainDenial, forbiddenGroup, rulesAllowing, rulesFor } from "./allow.ts";
import { settingsFor } from "./clusters.ts";
import { standingGrantsOn } from "./on-cluster.ts";
import type { TimeLimits } from "./time-limits.ts";

export interface RuleInput {
  config: Config;
  cluster: Cluster;
  settings: ClusterSettings | undefined;
  principal: Principal;
  timeLimits: TimeLimits;
  now: number;
}

/** Whether one word may be granted. */
export function applyRules(request: RequestedGrant, ruleInput: RuleInput): { grant: Grant } | { refusal: Verdict } {
  const { config, cluster, principal, timeLimits } = ruleInput;
  const { preapproved, ...grant } = request;
  const refusal = beyondAnyRule(request, ruleInput);
  if (refusal) return { refusal };
  if (request.source.type === "resource" && hasTrustManagedElsewhere(ruleInput)) {
    return { grant: { ...grant, trust: "check" } };
  }
  if (preapproved) return { grant };

  const { word } = request;
  if ("group" in word && forbiddenGroup(word.group)) {
    return { refusal: denied("ReservedGroup", `No tag may ask for the group ${word.group}.`) };
  }
  const rules = rulesAllowing(config, principal, cluster, word);
  if (rules.length === 0) {
    const reason = request.source.type === "discovery" ? "NodeRoleNotAllowed" : "NotAllowed";
    return { refusal: denied(reason, explainDenial(config, principal, cluster, word)) };
  }
  const outOfTime = timeLimits.admit(request, rules);
  if (outOfTime) return { refusal: outOfTime };
  // One rule saying that another tool owns the trust policy is enough to keep out of it.
  return { grant: { ...grant, trust: rules.some((rule) => rule.trust === "check") ? "check" : "manage" } };
}

/** A rule under `namespaces` has no `trust` of its own, so what the rest of the file says of an existing role holds. */
function hasTrustManagedElsewhere({ config, cluster, principal }: RuleInput): boolean {
  if (principal.path.startsWith(POD_ROLE_PATHS.namespaces)) return false;
  const grants = standingGrantsOn(config, cluster).filter((one) => refersTo(one.principal, principal, cluster.account));
  return [...rulesFor(config, principal, cluster), ...grants].some(({ trust }) => trust === "check");
}

function beyondAnyRule(
  { source, word, until }: RequestedGrant,
  { config, cluster, settings, principal, now }: RuleInput,
): Verdict | undefined {
  if (until !== undefined && until <= now) return expired("Expired", `It ended at ${formatTime(until)}.`);
  if (!settings) {
    const why = settingsFor(config, cluster)
      ? `lanyard.yaml no longer watches ${cluster.region} in account ${cluster.account}.`
      : `No entry under clusters in lanyard.yaml matches ${cluster.name}.`;
    return denied("ClusterNotManaged", why);
  }
  const isThis = (role: string | undefined) => role && principalKeyOfArn(role) === principalKeyOf(principal);
  if (isOwnRole(principal) || isAssumedByLanyard(config, principal)) {
    return denied("OwnRole", `${principal.name} is one of Lanyard's own roles.`);
  }
  // A mapping would replace the rights by which Lanyard gets in, even those of the cluster's creator.
  if (isThis(settings.kubernetesRole)) {
    return denied("OwnRole", `${principal.name} is the kubernetesRole by which Lanyard reaches ${cluster.name}.`);
  }
  const isOnNamespacesPath = principal.path.startsWith(POD_ROLE_PATHS.namespaces);
  if (namespaceOwning(principal) || (source.type !== "resource" && isOnNamespacesPath)) {
    return denied("OwnRole", `${principal.name} was made for a namespace, and serves only its own resource.`);
  }
  if (source.type !== "workload" && word.kind !== "access" && principal.path.startsWith(POD_ROLE_PATHS.workloads)) {
    return denied("OwnRole", `${principal.name} was made for a workload, and serves only its service account.`);
  }
  return impossible(word, principal, cluster);
}

function impossible({ kind }: Word, principal: Principal, cluster: Cluster): Verdict | undefined {
  if (principal.path.startsWith("/aws-service-role/")) {
    return invalid("ServiceLinkedRole", `${principal.name} is a service-linked role, which EKS does not accept.`);
  }
  if (kind === "access") return undefined;
  if (principal.type === "user") return invalid("NotARole", `${kind} needs a role, and ${principal.name} is a user.`);
  if (principal.account === cluster.account) return undefined;
  if (kind !== "irsa") return invalid("RoleInOtherAccount", `${kind} needs a role in account ${cluster.account}.`);
  return principal.id ? undefined : pending("AccountNotEnrolled", `Lanyard cannot reach account ${principal.account}.`);
}
