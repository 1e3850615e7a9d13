/** What an event's call touched. */

import { principalKeyOf } from "@lanyard/core";
import { formatSource, isLanyardTag } from "@lanyard/core/requests";
import { type Lead, membershipChanged, principalDeleted, resourceTouched, tagWritten } from "../leads.ts";
import { TRUST_POLICY } from "../state/trust.ts";
import type { AwsEvent } from "./event.ts";

const DELETES_WHOLE =
  /^Delete(AccessEntry|PodIdentityAssociation|Addon|OpenIDConnectProvider|Role|User|Group|Policy|InstanceProfile)$/;

const touched = (call: string, kind: string, key: string) =>
  resourceTouched(kind, key, DELETES_WHOLE.test(call) ? "deleted" : "changed");

function tagsWritten({ tags, parameters }: AwsEvent, holder: string, type: "tag" | "cluster-tag"): string[] {
  const keys = [...Object.keys(tags), ...(parameters.tagkeys ?? [])].filter(isLanyardTag);
  return keys.map((key) => tagWritten(holder, formatSource({ type, key }), tags[key]));
}

function touchedInEks(event: AwsEvent): string[] {
  const { call = "", workload, cluster = "", parameters } = event;
  if (parameters.principalarn) return [touched(call, "entry", parameters.principalarn)];
  if (workload) return [touched(call, "association", workload)];
  if (parameters.addonname) return [touched(call, "addon", parameters.addonname)];
  return tagsWritten(event, cluster, "cluster-tag");
}

function touchedInIam(event: AwsEvent): string[] {
  const { account, call = "", parameters } = event;
  const { rolename, username, groupname, instanceprofilename, policyarn, openidconnectproviderarn } = parameters;
  const name = rolename ?? username;
  const principalKey = name ? principalKeyOf({ account, type: rolename ? "role" : "user", name }) : "";
  if (call === "UpdateAssumeRolePolicy") return [touched(call, TRUST_POLICY, principalKey)];
  const tags = tagsWritten(event, principalKey, "tag");
  if (tags.length > 0) return tags;

  // A call that names two things changes the first of them in this order.
  const [kind, key] =
    Object.entries({
      provider: openidconnectproviderarn,
      profile: instanceprofilename,
      role: rolename,
      user: username,
      group: groupname,
      policy: policyarn?.split("/").at(-1),
    }).find(([, key]) => key) ?? [];
  return [
    ...(kind && key ? [touched(call, kind, key)] : []),
    ...(call === "DeleteRole" || call === "DeleteUser" ? [principalDeleted(principalKey)] : []),
    ...(username && groupname ? [membershipChanged(principalKey, groupname, call === "AddUserToGroup")] : []),
  ];
}

export function leadsIn(event: AwsEvent): Lead[] {
  const touchedIn = event.service === "iam" ? touchedInIam : touchedInEks;
  return touchedIn(event).map((about) => ({ about, actor: event.actor }));
}
