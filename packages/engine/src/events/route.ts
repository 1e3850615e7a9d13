/** Turns an event into jobs. */

import { CLUSTER_NAME, parseClusterArn, principalKeyOf, principalKeyOfArn } from "@lanyard/core";
import { issuerOf } from "@lanyard/core/documents";
import type { Claim } from "@lanyard/core/plan";
import { isLanyardTag } from "@lanyard/core/requests";
import { PRINCIPAL_CALLS } from "@lanyard/deployment";
import { groupLead, hintsFor, leadsOf, reindex, trustHints } from "../account/notice.ts";
import { together } from "../async.ts";
import { CLUSTER } from "../cluster/site.ts";
import { DECLARED } from "../declared/made.ts";
import { explain } from "../errors.ts";
import { accountScope, clusterScope, enrolledAccounts, isWatched, type Runtime } from "../runtime.ts";
import { attribute, forgetAttribution } from "../state/attribution.ts";
import { indexedAs } from "../state/directory.ts";
import { knownClusters } from "../state/fleet.ts";
import { type Hint, SETTLE_TIME, SWEEP, schedule, wake } from "../state/jobs.ts";
import { claimKey } from "../state/records.ts";
import { type Happened, MalformedEvent } from "./parse.ts";

/** `queuedAt` is when the event reached the queue, by which time its change had been made. */
export async function route(runtime: Runtime, event: Happened, queuedAt: number): Promise<void> {
  if (event.ignorable || !enrolledAccounts(runtime).includes(event.account)) return;
  await wake(runtime, await (event.service === "iam" ? fromIam : fromEks)(runtime, event, queuedAt));
}

/** Gives the keys of the `lanyard/` tags that the call named. */
async function noteTags(runtime: Runtime, holder: string, { tags, parameters, actor }: Happened, at: number) {
  const written = Object.entries(tags).filter(([key]) => isLanyardTag(key));
  const removed = parameters.tagkeys?.filter(isLanyardTag) ?? [];
  if (actor) await attribute(runtime, holder, Object.fromEntries(written), actor, at);
  await forgetAttribution(runtime, holder, removed, at);
  return [...written.map(([key]) => key), ...removed];
}

async function fromEks(runtime: Runtime, event: Happened, queuedAt: number): Promise<Hint[]> {
  const { account, region, cluster, call = "", actor, parameters, workload } = event;
  if (!isWatched(runtime, event)) return [];
  const sweepAll: Hint[] = [{ scope: accountScope(runtime, account), name: SWEEP, lane: "sweep" }];
  // The payload of EKS's own events is not documented. If it names no cluster, listing them finds it.
  if (!cluster && !call) return sweepAll;
  if (!cluster || !CLUSTER_NAME.test(cluster)) throw new MalformedEvent("It names no cluster.");

  const scope = clusterScope(runtime, account, region, cluster);
  const sweep: Hint[] = [{ scope, name: SWEEP, lane: "sweep" }];
  const entry = parameters.principalarn && principalKeyOfArn(parameters.principalarn);
  if (entry) return [{ scope, name: entry, actor }];
  if (call.includes("PodIdentityAssociation")) {
    if (!workload) return sweep;
    const claim = await runtime.table.get<Claim>({ pk: scope, sk: claimKey("association", workload) });
    // With no live claim, someone may be waiting for this service account to come free.
    return claim && !claim.data.releasedAt ? [{ scope, name: claim.data.subject, actor }] : sweep;
  }
  const { resourcearn = "" } = parameters;
  if (/:(access-entry|podidentityassociation)\//.test(resourcearn)) return sweep;
  const retagged = parseClusterArn(resourcearn) !== undefined;
  if (retagged || call === "CreateCluster") await noteTags(runtime, scope, event, queuedAt);
  // Any of a cluster's tags may be one that grants or selects.
  return [{ scope, name: CLUSTER, actor, revokes: retagged }];
}

function touchesDeclared({ config, account }: Runtime, event: Happened): boolean {
  const { iam } = config;
  if (!iam || event.account !== account) return false;
  const { rolename, username, groupname, instanceprofilename, policyname, policyarn } = event.parameters;
  const named = [rolename, username, groupname, instanceprofilename, policyname, policyarn?.split("/").at(-1)];
  const declared = [iam.roles, iam.users, iam.groups, iam.policies].flat().map(({ name }) => name.toLowerCase());
  const isPool = (name: string) => iam.nodePools.some((pool) => name.endsWith(`-${pool.name.toLowerCase()}`));
  return named.some((name) => name && (declared.includes(name.toLowerCase()) || isPool(name.toLowerCase())));
}

async function fromIam(runtime: Runtime, event: Happened, queuedAt: number): Promise<Hint[]> {
  const { account, call = "", actor, parameters } = event;
  const scope = accountScope(runtime, account);
  const hints: Hint[] = touchesDeclared(runtime, event) ? [{ scope, name: DECLARED, actor }] : [];
  // A renamed group's members have no event of their own.
  if (call === "UpdateGroup") return [...hints, { scope, name: SWEEP }];
  if (parameters.openidconnectproviderarn) {
    const issuer = `https://${issuerOf(parameters.openidconnectproviderarn)}`;
    return (await knownClusters(runtime)).flatMap((cluster) =>
      cluster.issuer === issuer ? { scope: cluster.arn, name: CLUSTER, actor } : [],
    );
  }
  if (!PRINCIPAL_CALLS.includes(call)) return hints;

  const type = call.includes("User") ? "user" : "role";
  const names = (type === "user" ? [parameters.username, parameters.newusername] : [parameters.rolename]).flatMap(
    (name) => name ?? [],
  );
  if (names.length === 0) throw new MalformedEvent(`It names no ${type}.`);
  for (const name of names)
    hints.push(...(await fromPrincipal(runtime, principalKeyOf({ account, type, name }), event, queuedAt)));
  return hints;
}

async function fromPrincipal(runtime: Runtime, subject: string, event: Happened, queuedAt: number): Promise<Hint[]> {
  const { account, call, actor, parameters } = event;
  const [keys, before] = await together([noteTags(runtime, subject, event, queuedAt), indexedAs(runtime, subject)]);
  const leads = [
    ...new Set([...keys, ...leadsOf(before?.data), ...(parameters.groupname ? [groupLead(parameters.groupname)] : [])]),
  ];
  const again = { scope: accountScope(runtime, account), name: subject, actor, also: leads };
  // Recorded before the index: it is the second look that a stale read needs, and it finishes the job after a crash.
  const recorded = schedule(runtime, [{ ...again, at: runtime.now() + SETTLE_TIME }]);
  // In a burst, one read answers every event that was queued before it began. A sweep's gave no cluster a job.
  const isAnswered = !before?.swept && (before?.fence ?? 0) > queuedAt;
  // The clusters retry a failed read by themselves. Bringing the second look forward would spend it on a stale one.
  const unread = (error: unknown) => {
    runtime.observer.log("warn", "A principal could not be read", { subject, reason: explain(error).reason });
    return null;
  };
  const [principal] = await together([isAnswered ? null : reindex(runtime, subject, recorded).catch(unread), recorded]);
  const trust =
    call === "UpdateAssumeRolePolicy" || call === "DeleteRole" ? await trustHints(runtime, subject, actor) : [];
  if (isAnswered) return trust;
  const notice = { subject, leads, actor, before: before?.data };
  // Read after the index is written, so that a cluster which appears meanwhile finds the principal or is found.
  return [...trust, ...hintsFor(runtime, notice, principal, await knownClusters(runtime))];
}
