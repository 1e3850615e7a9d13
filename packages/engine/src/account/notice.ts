/** Takes in that a role or user may have changed, and gives work to whatever that concerns. */

import { type Principal, parsePrincipalKey } from "@lanyard/core";
import { declaredRoles } from "@lanyard/core/config";
import { ClusterRequests, readPrincipalTags, selects } from "@lanyard/core/requests";
import { together } from "../async.ts";
import { readPrincipal } from "../aws/iam.ts";
import { CLUSTER } from "../cluster/site.ts";
import type { Runtime } from "../runtime.ts";
import { indexPrincipal } from "../state/directory.ts";
import type { ClusterRecord } from "../state/fleet.ts";
import type { Hint } from "../state/jobs.ts";
import { scopeOfRole, TRUST, trustRecordOf } from "../state/needs.ts";

const GROUP = "group/";

/** A principal's tag keys and groups: all that is needed to find its clusters once it has lost them. */
export const leadsOf = (principal: Principal | null | undefined): string[] =>
  principal ? [...Object.keys(principal.tags), ...principal.groups.map((group) => GROUP + group)] : [];

export const groupLead = (group: string): string => GROUP + group;

export interface Notice {
  subject: string;
  leads: string[];
  actor?: string;
  /** As the index had it. */
  before?: Principal | null;
}

/** Reads the principal afresh into the index, which it writes only once `first` has succeeded. */
export async function reindex(runtime: Runtime, subject: string, first?: Promise<void>): Promise<Principal | null> {
  const readAt = runtime.now();
  const [lookup] = await together([readPrincipal(runtime, subject), first]);
  const principal = typeof lookup === "string" ? null : lookup;
  await indexPrincipal(runtime, subject, principal, readAt);
  return principal;
}

const asksOf = new WeakMap<ClusterRecord, ClusterRequests>();

/** It errs towards too many: a needless visit costs a few reads, and a missed one delays a revocation. */
function clusterHints(runtime: Runtime, { subject, leads }: Notice, cluster: ClusterRecord): string[] {
  const { account = "", type, name = "" } = parsePrincipalKey(subject) ?? {};
  const asks = asksOf.get(cluster) ?? new ClusterRequests(runtime, cluster, runtime.config.grants, cluster.nodes);
  asksOf.set(cluster, asks);
  const groups = leads.map((lead) => lead.toLowerCase());
  const collective = asks.collective.some(({ source: { via } }) => {
    if (!via || (via.account ?? cluster.account) !== account) return false;
    const asked = via.name.toLowerCase();
    return via.type === "group"
      ? groups.includes(GROUP + asked)
      : type === "role" && name.startsWith(`awsreservedsso_${asked}_`);
  });
  if (collective) return [subject, CLUSTER];
  const tags = readPrincipalTags(Object.fromEntries(leads.map((lead) => [lead, ""])));
  return asks.naming(subject).length > 0 || tags.some(({ target }) => target && selects(target, account, cluster))
    ? [subject]
    : [];
}

/** A tag with another value may give less, and a new principal of the same name inherits nothing. */
const isAltered = (before: Principal, now: Principal) =>
  before.id !== now.id || Object.entries(before.tags).some(([key, value]) => now.tags[key] !== value);

export function hintsFor(runtime: Runtime, notice: Notice, now: Principal | null, fleet: ClusterRecord[]): Hint[] {
  const { actor, before } = notice;
  const current = leadsOf(now);
  const revokes = !now || notice.leads.some((lead) => !current.includes(lead)) || isAltered(before ?? now, now);
  const all = { ...notice, leads: [...notice.leads, ...current] };
  return fleet.flatMap((cluster) =>
    clusterHints(runtime, all, cluster).map((name) => ({ scope: cluster.arn, name, actor, revokes })),
  );
}

/** Work for the role's own scope, if Lanyard has any say in its trust. */
export async function trustHints(runtime: Runtime, subject: string, actor?: string): Promise<Hint[]> {
  const { config, region } = runtime;
  const { account, type, name } = parsePrincipalKey(subject) ?? {};
  if (type !== "role") return [];
  const declared =
    account === runtime.account && declaredRoles(config.iam, region).some((role) => role.name.toLowerCase() === name);
  return declared || (await trustRecordOf(runtime, subject))
    ? [{ scope: scopeOfRole(runtime, subject), name: TRUST, actor }]
    : [];
}
