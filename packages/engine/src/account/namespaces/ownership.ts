/** What `adopt`, `recover` and `uninstall` do with the IAM of aws-iam-operator's kinds. */

import { UserError } from "@lanyard/core";
import { CLUSTER_ARN_TAG, type HolderSpec, POD_ROLE_PATHS } from "@lanyard/core/config";
import { grantedOperatorIam } from "@lanyard/core/namespaces";
import { type Claim, claimsOfKind } from "@lanyard/core/plan";
import { inParallel } from "../../async.ts";
import { markIn } from "../../aws/iam.ts";
import { observe } from "../../converge/converge.ts";
import type { Kind } from "../../converge/kind.ts";
import { recoverClaims, releaseResources } from "../../converge/ownership.ts";
import type { Adoption, Pass } from "../../converge/pass.ts";
import { knownClusters } from "../../state/fleet.ts";
import { namespaceIamJob, namespaceKind } from "../../state/namespace-iam.ts";
import { readResources } from "../../state/resources.ts";
import { type Entity, entitiesIn, entityId, readIamGoal } from "./goal.ts";
import { type NamespaceIam, namespaceKinds, OPERATOR_PATH } from "./kinds.ts";
import { reachIamGoal, readNamespaceIam } from "./reconcile.ts";

/** Why a resource may not take over what has its name. */
async function whyNotAdoptable(iam: NamespaceIam, { type, key, name, granted, claim }: Entity, path?: string) {
  if (!granted.adoptable) return `No rule for ${granted.meta.namespace} has ${type}/${name} under adopts.`;
  if (path !== OPERATOR_PATH) return `Its path is ${path}, so aws-iam-operator did not make it.`;
  const { records } = iam.pass;
  const isKept =
    (await records.liveClaim(type, key)) ?? (!claim && (await records.liveClaim(namespaceKind(type), key)));
  return isKept ? "Lanyard keeps it already, for the iam section or for another cluster." : undefined;
}

/** With no namespaces, for all of the cluster's. In a dry pass it only tells what it would take over. */
export async function adoptNamespaceIam(base: Pass, clusterArn: string, namespaces: string[]) {
  const goal = await readIamGoal(base, clusterArn);
  if (!goal?.enforce) throw new UserError("Lanyard adopts only on an active cluster with mode: enforce.");
  const chosen = new Set<string>();
  const includes = (kind: string, key: string) => chosen.has(entityId(kind, key));
  const adoption: Adoption = { force: true, includes, adopted: [], refused: [] };
  const pass = { ...base, adoption };
  const iam = await readNamespaceIam(pass);

  const entities = entitiesIn(iam, goal.granted, await pass.records.claimsOf(namespaceIamJob(clusterArn)));
  await inParallel(entities, async (entity) => {
    const { type, key, granted, claim } = entity;
    const found = iam.listOf(type).get(key);
    if (!found || (namespaces.length > 0 && !namespaces.includes(granted.meta.namespace))) return;
    if (claim?.applied && found.Path !== OPERATOR_PATH) return;
    const why = await whyNotAdoptable(iam, entity, found.Path);
    if (why) adoption.refused.push({ kind: namespaceKind(type), key, why });
    else chosen.add(entityId(type, key));
  });
  // Read before anything changes, for what the boundary would take away.
  const policies = [...iam.policies.values()];
  await reachIamGoal(pass, goal, async () => iam);
  return { ...adoption, policies };
}

const listKinds = (iam: NamespaceIam) => Object.values(namespaceKinds(iam)) as Kind<unknown>[];

/** By `entityId`, the oldest resource that wants each name, as the one that got it. */
async function firstToWant(iam: NamespaceIam) {
  const { runtime } = iam.pass;
  const clusters = (await knownClusters(runtime)).filter(({ account }) => account === iam.account);
  const wanting = await inParallel(clusters, async ({ arn }) =>
    entitiesIn(iam, grantedOperatorIam(await readResources(runtime, arn)), []).map((entity) => ({
      entity,
      origin: { job: namespaceIamJob(arn), principal: { arn: entity.arn, id: entity.owner }, grants: [] },
    })),
  );
  const createdAt = ({ entity }: { entity: Entity }) => entity.granted.meta.createdAt ?? 0;
  const newestFirst = wanting.flat().sort((a, b) => createdAt(b) - createdAt(a));
  return new Map(newestFirst.map(({ entity, origin }) => [entityId(entity.type, entity.key), origin]));
}

/** A role's or user's tags tell whose it is. A policy or group goes to the resource that wants it, if there is one. */
export async function* recoverNamespaceIam(pass: Pass): AsyncGenerator<Claim> {
  const iam = await readNamespaceIam(pass);
  const { policy, role, user, group } = namespaceKinds(iam);
  for (const [kind, listed] of [
    [role, iam.roles],
    [user, iam.users],
  ] as const) {
    const keys = [...listed].flatMap(([key, { Tags }]) => (markIn(Tags)?.principalId ? key : []));
    yield* await recoverClaims(pass, kind as Kind<unknown>, keys, (key, { spec, mark }) => {
      const cluster = (spec as HolderSpec).tags?.[CLUSTER_ARN_TAG];
      const principal = { arn: listed.get(key)?.Arn ?? "", id: mark?.principalId };
      return cluster ? { job: namespaceIamJob(cluster), principal, grants: [] } : undefined;
    });
  }

  const wanted = await firstToWant(iam);
  const wantedOf = (type: "policy" | "group") =>
    [...iam.listOf(type).keys()].filter((key) => wanted.has(entityId(type, key)));
  yield* await recoverClaims(pass, policy, wantedOf("policy"), (key) => wanted.get(entityId("policy", key)));
  // A group has no tags, so only its path shows that Lanyard made it.
  for (const key of wantedOf("group")) {
    const [found, origin] = [await observe(group, key), wanted.get(entityId("group", key))];
    if (found.state !== "present" || found.spec.path !== POD_ROLE_PATHS.namespaces || found.mark || !origin) continue;
    const claim = { ...origin, kind: group.name, key, spec: found.spec, applied: found.spec };
    await pass.records.saveClaim(claim);
    await iam.creations.save("group", key, { id: iam.groups.get(key)?.GroupId });
    yield claim;
  }
}

/** Gives, by `<kind>/<key>`, those that it could not release, with the cause. */
export async function releaseNamespaceIam(pass: Pass, claims: Claim[]): Promise<Map<string, string>> {
  const stuck = new Map<string, string>();
  for (const kind of listKinds(await readNamespaceIam(pass))) {
    for (const [key, why] of await releaseResources(pass, kind, claimsOfKind(claims, kind.name))) {
      stuck.set(entityId(kind.name, key), why);
    }
  }
  return stuck;
}
