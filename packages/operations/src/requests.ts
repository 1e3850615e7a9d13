/** What the operations that read or write request tags share. */

import { type Principal, type PrincipalRef, permissionSetOf } from "@lanyard/core";
import { decide, type Lookup, watchedRegions } from "@lanyard/core/policy";
import { ClusterRequests, formatSelector, readPrincipalTags, selects } from "@lanyard/core/requests";
import type { Site } from "@lanyard/engine/cluster/site";
import { knownClusters } from "@lanyard/engine/state/fleet";
import type { FoundPrincipal } from "./resolve.ts";

/** The shortest target that can mean no other cluster. */
export function shortestTarget({ pass: { runtime }, cluster }: Site, { account }: Principal): string {
  const regions = watchedRegions(runtime.config, cluster.account, runtime.region);
  return formatSelector({
    account: account === cluster.account ? undefined : cluster.account,
    region: regions.length > 1 ? cluster.region : undefined,
    name: cluster.name,
  });
}

/** What the rules would say to a principal's requests, if the tags were these. */
export async function evaluateRequests(site: Site, subject: string, lookup: Lookup, clusterTags = site.cluster.tags) {
  const { pass, settings, cluster, record } = site;
  const { config } = pass.runtime;
  const asks = new ClusterRequests(pass.runtime, { ...cluster, tags: clusterTags }, config.grants, record.nodes);
  return decide({ config, settings, asks, subject, lookup, now: pass.now, ...(await pass.stored(subject)) }).answers;
}

type TagHolder = { ref: PrincipalRef; principal?: Principal };

/**
 * Where requests for a reference are written: on the principal, if it can be read and tagged, or else on the cluster.
 * Identity Center's roles cannot be tagged, so one of them stands for its permission set.
 */
export function chooseTagHolder(typed: PrincipalRef, members: FoundPrincipal[]): TagHolder {
  const named = typed.type === "role" || typed.type === "user" ? members[0]?.[1] : undefined;
  if (typeof named !== "object") return { ref: typed };
  const name = permissionSetOf(named);
  return name ? { ref: { type: "sso", account: typed.account, name } } : { ref: typed, principal: named };
}

/** Whether a principal's tag reaches this cluster, and no other that is known or could be made. */
export async function targetsOnlyCluster(site: Site, principal: Principal, key: string): Promise<boolean> {
  const target = readPrincipalTags(principal.tags).find((tag) => tag.key === key)?.target;
  if (!target?.name || !selects(target, principal.account, site.cluster)) return false;
  return (await knownClusters(site.pass.runtime)).every(
    (other) => other.arn === site.cluster.arn || !selects(target, principal.account, other),
  );
}
