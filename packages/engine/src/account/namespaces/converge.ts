/** Brings one cluster's part of an account's IAM to its goal, and tells what came of each resource. */

import { conflict, pending, principalKeyOf, type Reason, sameData, type Verdict } from "@lanyard/core";
import { boundaryArn, CLUSTER_ARN_TAG, type HolderSpec, type RoleSpec } from "@lanyard/core/config";
import { policyOf } from "@lanyard/core/documents";
import {
  formatResource,
  type GrantedOfKind,
  grantedOfKind,
  type ResourceKind,
  type ResourceRef,
  trustOfRole,
} from "@lanyard/core/namespaces";
import { type Claim, claimsOfKind, isLive, sortedSet } from "@lanyard/core/plan";
import { providerIn } from "../../cluster/managed-cluster.ts";
import { converge } from "../../converge/converge.ts";
import type { Kind } from "../../converge/kind.ts";
import type { Outcome } from "../../converge/outcome.ts";
import { roleScopeOf } from "../../scopes.ts";
import { SETTLE_TIME, TRUST } from "../../state/jobs.ts";
import { type IamResult, namespaceIamJob, namespaceKind } from "../../state/namespace-iam.ts";
import { boundaryStage } from "../pod-roles/goal.ts";
import { type Entity, entitiesIn, entityId, type IamGoal } from "./goal.ts";
import { beforeUpdate, credentialTypes, type NamespaceIam, namespaceKinds } from "./kinds.ts";
import { type Keeper, narrowGroup, withdrawPolicy } from "./withdrawals.ts";

export type Result = Pick<IamResult, "obstacle" | "arn">;

/** These say only that the write is left to another time. */
const WITHHELD: Reason[] = ["Planned", "ObserveMode", "Drift"];

const HANDED_OVER = pending("Propagating", "What another namespace had under this name is being removed.");

const isUsable = ({ arn, obstacle }: Result = {}) => arn && (!obstacle || WITHHELD.includes(obstacle.reason));

function resultOf<Spec>({ arn, type, name }: Entity, { step, verdict }: Outcome<Spec>): Result {
  if (step.action === "create")
    return isUsable({ arn, obstacle: verdict }) ? { arn, obstacle: verdict } : { obstacle: verdict };
  if (step.action !== "leave" || step.why === "InSync") return { arn, obstacle: verdict };
  if (step.why === "Incumbent")
    return { obstacle: conflict("Taken", `The ${type} name ${name} belongs to another cluster.`) };
  const isStillOurs = (step.why === "Unknown" || step.why === "Fight") && step.claim?.applied !== undefined;
  return { arn: isStillOurs ? arn : undefined, obstacle: verdict };
}

class ClusterIam {
  /** By `formatResource`, as are the next two. */
  readonly results = new Map<string, Result>();
  readonly #entities: Map<string, Entity>;
  readonly #attachments = new Map<string, GrantedOfKind<"PolicyAttachment">[]>();
  readonly #iam: NamespaceIam;
  readonly #kinds: ReturnType<typeof namespaceKinds>;
  readonly #goal: IamGoal;
  readonly #job: string;
  readonly #claims: Claim[];

  constructor(iam: NamespaceIam, goal: IamGoal, claims: Claim[]) {
    this.#iam = iam;
    this.#kinds = namespaceKinds(iam);
    this.#goal = goal;
    this.#job = namespaceIamJob(goal.arn);
    this.#claims = claims;
    this.#entities = new Map(entitiesIn(iam, goal.granted, claims).map((entity) => [entity.id, entity]));
    for (const attachment of grantedOfKind(goal.granted, "PolicyAttachment")) {
      const target = formatResource(attachment.request.target);
      this.#attachments.set(target, [...(this.#attachments.get(target) ?? []), attachment]);
    }
    // A role's id and a user's keys must not pass to another namespace with the name, so the old one goes first.
    const { now, requeue } = iam.pass;
    for (const { id, claim, owner } of this.#entities.values()) {
      if (!claim || claim.principal?.id === owner || (claim.releasedAt ?? now) + SETTLE_TIME <= now) continue;
      this.#entities.delete(id);
      this.results.set(id, { obstacle: HANDED_OVER });
      if (goal.enforce) requeue.at(this.#job, now + SETTLE_TIME);
    }
  }

  #resultAt = (resource: ResourceRef): Result => this.results.get(formatResource(resource)) ?? {};

  #arnOf = (policy: ResourceRef | string) =>
    typeof policy === "string" ? policy : this.#entities.get(formatResource(policy))?.arn;

  #policiesAskedFor = ({ id }: Entity) => (this.#attachments.get(id) ?? []).map(({ request }) => request.policy);

  /** Another's policy of the same name is never attached, and one whose write failed only stays where it is. */
  #policiesOf(holder: Entity): string[] {
    const attached = this.#iam.attachedTo(holder.type, holder.key);
    const arns = this.#policiesAskedFor(holder).flatMap((policy) => {
      if (typeof policy === "string") return policy;
      const { arn = "", obstacle } = this.#resultAt(policy);
      return isUsable({ arn, obstacle }) || attached.includes(arn) ? arn : [];
    });
    return sortedSet(arns);
  }

  /** Only the cluster's own users. None joins while a policy may still hold what the rules did not judge. */
  #membersOf(group: Entity, users: ResourceRef[]): string[] {
    const isOpen = this.#policiesAskedFor(group).every(
      (policy) => typeof policy === "string" || !this.#resultAt(policy).arn || isUsable(this.#resultAt(policy)),
    );
    const members = this.#iam.membersOf(group.key);
    const names = users.flatMap(
      (user) => (this.#resultAt(user).arn && this.#entities.get(formatResource(user))?.name) || [],
    );
    return sortedSet(names.filter((name) => isOpen || members.includes(name)));
  }

  #keepers(): Keeper[] {
    const wanted = new Map([...this.#entities.values()].map((entity) => [entityId(entity.type, entity.key), entity]));
    return (["role", "user", "group"] as const).flatMap((type) =>
      claimsOfKind(this.#claims, namespaceKind(type))
        .filter(isLive)
        .map(({ key }) => {
          const entity = wanted.get(entityId(type, key));
          const users = entity?.granted.request.kind === "Group" ? entity.granted.request.users : [];
          return {
            ...{ type, key },
            policies: entity ? this.#policiesAskedFor(entity).flatMap((policy) => this.#arnOf(policy) ?? []) : [],
            users: users.flatMap((user) => this.#entities.get(formatResource(user))?.name ?? []),
          };
        }),
    );
  }

  #desired<Of extends ResourceKind, Spec>(of: Of, specOf: (entity: Entity, granted: GrantedOfKind<Of>) => Spec) {
    return grantedOfKind(this.#goal.granted, of).flatMap((granted) => {
      const entity = this.#entities.get(formatResource(granted.meta));
      return entity ? { entity, spec: specOf(entity, granted) } : [];
    });
  }

  #noteWrites(outcomes: Outcome<unknown>[]) {
    const { requeue, now } = this.#iam.pass;
    // The lists may have been read before IAM showed an earlier write.
    const wrote = outcomes.some(({ step, verdict }) => step.action !== "leave" && !verdict);
    if (wrote && this.#goal.enforce) requeue.at(this.#job, now + SETTLE_TIME);
  }

  async #make<Spec>(kind: Kind<Spec>, wanted: { entity: Entity; spec: Spec }[]) {
    const byKey = new Map(wanted.map(({ entity }) => [entity.key, entity]));
    const outcomes = await converge(this.#iam.pass, kind, {
      desired: wanted.map(({ entity: { key, arn, owner }, spec }) => ({
        ...{ key, spec, job: this.#job },
        principal: { arn, id: owner },
      })),
      claims: claimsOfKind<Spec>(this.#claims, kind.name).filter(({ key }) => byKey.has(key)),
      enforce: this.#goal.enforce,
    });
    for (const outcome of outcomes) {
      const entity = outcome.desired && byKey.get(outcome.step.key);
      if (entity) this.results.set(entity.id, resultOf(entity, outcome));
    }
    this.#noteWrites(outcomes);
  }

  async #remove<Spec>(kind: Kind<Spec>) {
    if (!this.#goal.isWhole) return;
    const wanted = new Set([...this.#entities.values()].map(({ type, key }) => entityId(type, key)));
    const claims = claimsOfKind<Spec>(this.#claims, kind.name).filter(
      ({ key }) => !wanted.has(entityId(kind.name, key)),
    );
    this.#noteWrites(await converge(this.#iam.pass, kind, { desired: [], claims, enforce: this.#goal.enforce }));
  }

  #holder(entity: Entity): HolderSpec {
    return { name: entity.name, path: entity.path, policies: this.#policiesOf(entity), inlinePolicies: {} };
  }

  #principal(entity: Entity, stage: string): HolderSpec {
    const { account, pass } = this.#iam;
    const { boundary: named, meta } = entity.granted;
    return {
      ...this.#holder(entity),
      boundary: boundaryArn({ partition: pass.runtime.partition, stage }, account, named ? { named } : "namespaces"),
      tags: { [CLUSTER_ARN_TAG]: this.#goal.arn, "kubernetes-namespace": meta.namespace },
    };
  }

  /** A role's own scope writes its trust, from the claim that is saved here. */
  async #makeRoles(stage: string) {
    const { account, pass } = this.#iam;
    const { arn, cluster, enforce } = this.#goal;
    const provider = cluster?.issuer && providerIn(cluster, account);
    const roles = this.#desired("Role", (entity, granted): RoleSpec => {
      const { description, maxSessionDuration } = granted.request;
      const trust = trustOfRole(granted, arn, provider);
      return { ...this.#principal(entity, stage), trust, description, maxSessionDuration };
    });
    const jobs = roles.flatMap(({ entity: { claim, key }, spec }) => {
      const [last] = claimsOfKind<RoleSpec>(claim ? [claim] : [], namespaceKind("role"));
      const changes = last?.applied ? !sameData(last.applied.trust, spec.trust) : last && isLive(last);
      const scope = roleScopeOf(pass.runtime, principalKeyOf({ account, type: "role", name: key }));
      return enforce && (changes || pass.adoption) ? { scope, name: TRUST } : [];
    });
    // The first makes up for a crash before the second.
    await pass.requeue.addNow(...jobs.map((job) => ({ ...job, at: pass.now + SETTLE_TIME })));
    await this.#make(this.#kinds.role, roles);
    pass.requeue.add(...jobs);
  }

  #resultOfAttachment({ request: { policy, target } }: GrantedOfKind<"PolicyAttachment">): Result {
    const lacking = (resource: ResourceRef, { obstacle }: Result): Verdict | undefined =>
      obstacle && { ...obstacle, message: `${formatResource(resource)}: ${obstacle.message}` };
    const [holder, held] = [this.#entities.get(formatResource(target)), this.#resultAt(target)];
    const isAttached =
      held.arn && holder && this.#iam.attachedTo(holder.type, holder.key).includes(this.#arnOf(policy) ?? "");
    const obstacle =
      (typeof policy === "string" ? undefined : lacking(policy, this.#resultAt(policy))) ??
      (isAttached ? undefined : lacking(target, held));
    return { obstacle, arn: obstacle ? undefined : held.arn };
  }

  async reach(): Promise<void> {
    const iam = this.#iam;
    const { policy, role, user, group } = this.#kinds;
    const stage = await boundaryStage(iam.pass.runtime, iam.account);
    await this.#remove(role);
    await this.#remove(user);
    await this.#remove(group);

    const keepers = this.#keepers();
    await this.#make(
      beforeUpdate(policy, ({ desired }) => withdrawPolicy(iam, desired.principal?.arn ?? "", keepers)),
      this.#desired("Policy", ({ name, path }, { request: { description, statements } }) => ({
        ...{ name, path, description },
        document: policyOf(statements),
      })),
    );
    await this.#makeRoles(stage);
    await this.#make(
      user,
      this.#desired("User", (entity, { request }) => ({
        ...this.#principal(entity, stage),
        credentials: credentialTypes(request.createProgrammaticAccess, request.createLoginProfile),
      })),
    );
    await this.#make(
      beforeUpdate(group, (step) => narrowGroup(iam, step)),
      this.#desired("Group", (entity, { request }) => ({
        ...this.#holder(entity),
        users: this.#membersOf(entity, request.users),
      })),
    );
    await this.#remove(policy);

    for (const { meta, request } of grantedOfKind(this.#goal.granted, "Group")) {
      const result = this.#resultAt(meta);
      const absent = request.users.find((member) => !this.#resultAt(member).arn);
      const obstacle = absent && pending("ReferenceMissing", `${formatResource(absent)} is not in place.`);
      this.results.set(formatResource(meta), { ...result, obstacle: result.obstacle ?? obstacle });
    }
    for (const attachment of grantedOfKind(this.#goal.granted, "PolicyAttachment")) {
      this.results.set(formatResource(attachment.meta), this.#resultOfAttachment(attachment));
    }
  }
}

/** By `formatResource`. */
export async function convergeNamespaceIam(iam: NamespaceIam, goal: IamGoal): Promise<Map<string, Result>> {
  const clusterIam = new ClusterIam(iam, goal, await iam.pass.records.claimsOf(namespaceIamJob(goal.arn)));
  await clusterIam.reach();
  return clusterIam.results;
}
