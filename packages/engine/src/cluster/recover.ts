/** One cluster's claims, rebuilt from its marks. */

import { type Principal, principalKeyOfArn, type Reason } from "@lanyard/core";
import { resourceRequests } from "@lanyard/core/namespaces";
import type { Mark } from "@lanyard/core/plan";
import { recoveredGrants } from "@lanyard/core/requests";
import { type RecoveredClaim, recoverClaims } from "../converge/ownership.ts";
import type { Pass } from "../converge/pass.ts";
import { verdictOf } from "../errors.ts";
import { fingerprintOf } from "./cluster-wide.ts";
import { updateRecord } from "./context.ts";
import { endAllElevations } from "./elevations/recover.ts";
import type { ClusterKind, Origin } from "./kinds/kind.ts";
import { listKinds } from "./kinds/list.ts";
import { openCluster } from "./open.ts";
import { accessInUse } from "./own-access.ts";
import { recoverResources } from "./resources/reconcile.ts";
import { requestsOn } from "./sources.ts";

const SHUT_OUT: Reason[] = ["KubernetesRefused", "KubernetesUnreachable"];

/** Gives each claim as it is made, so that those before a failure count. `accounts` are those that could be read. */
export async function* recoverCluster(pass: Pass, principals: Map<string, Principal>, accounts: string[]) {
  const context = await openCluster(pass);
  if ("wait" in context) return;
  // Functions that ran without the claims went through the cluster's requests as if nothing were held.
  await updateRecord(context, { fingerprint: context.stored?.fingerprint && "recovered" });
  const { cluster, pass: clusterPass } = context;
  const kinds = listKinds(context.kinds);
  const resources = await recoverResources(context, fingerprintOf(context));
  const requests = requestsOn(pass.runtime, context.record).including(resourceRequests(resources, cluster));

  function claimFor(origin: Origin, mark: Mark | undefined): RecoveredClaim | undefined {
    if ("job" in origin) return { ...origin, grants: [] };
    const id = mark?.principalId;
    const arn = origin.principalArn ?? [...principals.values()].find((one) => one.id === id)?.arn ?? "";
    const job = principalKeyOfArn(arn);
    if (!job) return undefined;
    const found = principals.get(job)?.id === id ? principals.get(job) : undefined;
    const grants = recoveredGrants(
      { ...origin, until: mark?.until },
      found ? requests.for(found) : requests.naming(job),
    );
    return { job, principal: { arn: found?.arn ?? arn, id }, grants };
  }
  async function* recoverAll(some: ClusterKind<unknown>[]) {
    for (const kind of some) {
      const keys = (await kind.keys?.(accounts)) ?? [];
      yield* await recoverClaims(
        clusterPass,
        kind,
        keys,
        (key, found) => kind.originOf && claimFor(kind.originOf(key, found), found.mark),
      );
    }
  }

  yield* recoverAll(kinds.filter(({ needs }) => !needs));
  try {
    if (cluster.hasKubernetes) {
      // In an enrolled account this runs under Lanyard's own entry, which may not even list the other kinds.
      const isInUse = await accessInUse(context);
      yield* recoverAll(kinds.filter(({ needs }) => needs && isInUse(needs)));
    }
    await endAllElevations(context);
  } catch (error) {
    // A cluster that has left the file may hold grants that must still expire. Most others never let Lanyard in.
    if (cluster.settings || !SHUT_OUT.includes(verdictOf(error).reason)) throw error;
  } finally {
    for (const kind of kinds) await kind.recoverUnmarked?.(cluster, requests, principals);
  }
}
