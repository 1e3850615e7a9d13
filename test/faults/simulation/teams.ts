/** What teams do with PodRoles during a history, and promise 9: no namespace gets more than the file allows. */

import fc from "fast-check";
import {
  allowing,
  conditionOf,
  namespaceRoles,
  POD_ROLES,
  permissionsOf,
  permissionsOfPod,
  storePodRole,
  TEAM_RULE,
} from "../../support/custom-resources.ts";
import { CLUSTERS } from "./model.ts";
import { Violation } from "./referee.ts";

/** Service accounts that no tag asks for. */
const KEYS = ["web/app", "api/app"];
const [GET, PUT] = ["s3:GetObject", "s3:PutObject"];

const act = (name, fields = {}) => fc.record({ do: fc.constant(name), ...fields }, { noNullPrototype: true });
const which = { cluster: fc.constantFrom(CLUSTERS[0], ...CLUSTERS), key: fc.constantFrom(KEYS[0], ...KEYS) };
const asks = { action: fc.constantFrom(GET, GET, PUT, PUT, "s3:*"), folder: fc.constantFrom("web", "web", "api", "*") };

/** One for each step. */
export const podRoleActions = fc.array(
  fc.oneof(
    { weight: 6, arbitrary: act("applyPodRole", { ...which, ...asks }) },
    { weight: 2, arbitrary: act("deletePodRole", which) },
    { weight: 1, arbitrary: act("forgeStatus", which) },
    { weight: 1, arbitrary: act("switchRule") },
  ),
  { minLength: 8, maxLength: 8 },
);

const permissionFor = ({ action, folder }) => `${action} arn:aws:s3:::data/${folder}/*`;

export class PodRoleTeams {
  #world;
  #actions;
  #allowed = [GET, PUT];
  /** For each cluster as it was made, and each resource: what it has asked for since it was created. */
  #asked = new WeakMap();

  constructor(world, actions) {
    this.#world = world;
    this.#actions = actions;
    this.#setRule();
  }

  #setRule() {
    this.#actions.namespaces = [{ ...TEAM_RULE, actions: this.#allowed }];
  }

  #askedOn(name) {
    const cluster = this.#world.sandbox.clusters(this.#world).get(name);
    if (!cluster?.objects.get("customresourcedefinitions", undefined, POD_ROLES)) return undefined;
    if (!this.#asked.has(cluster)) this.#asked.set(cluster, new Map());
    return this.#asked.get(cluster);
  }

  applyPodRole({ cluster, key, action, folder }) {
    const asked = this.#askedOn(cluster);
    if (!asked) return;
    storePodRole(this.#world, cluster, key, allowing(action, folder));
    asked.set(key, [...(asked.get(key) ?? []), { action, folder }]);
  }

  deletePodRole({ cluster, key }) {
    if (this.#askedOn(cluster)?.delete(key)) this.#world.cluster(cluster).objects.delete(POD_ROLES, ...key.split("/"));
  }

  forgeStatus({ cluster, key }) {
    if (!this.#askedOn(cluster)?.has(key)) return;
    const { objects } = this.#world.cluster(cluster);
    const found = objects.get(POD_ROLES, ...key.split("/"));
    const conditions = [{ type: "Ready", status: "True", reason: "Forged" }];
    objects.put(POD_ROLES, { ...found, status: { observedGeneration: found.metadata.generation, conditions } });
    this.#actions.announced = false;
  }

  switchRule() {
    this.#allowed = this.#allowed.includes(PUT) ? [GET] : [GET, PUT];
    this.#setRule();
    return this.#actions.deploy();
  }

  /** By the wider rule, which every history begins with: a narrowed one takes a moment to revoke. */
  afterWrite({ action }) {
    for (const role of namespaceRoles(this.#world)) {
      const folder = role.tags.find(({ Key }) => Key === "kubernetes-namespace").Value;
      const within = [GET, PUT].map((one) => permissionFor({ action: one, folder }));
      const beyond = permissionsOf(role).filter((one) => !within.includes(one));
      if (!role.boundary) beyond.push("no boundary");
      if (beyond.length > 0) throw new Violation("within the rule", `after ${action}, ${role.name} has ${beyond}`);
    }
  }

  checkAtRest() {
    const serving = CLUSTERS.filter((name) => this.#askedOn(name)).flatMap((name) =>
      KEYS.map((key) => this.#check(name, key)),
    );
    const idle = namespaceRoles(this.#world).filter(
      (role) => !serving.includes(role.arn) && permissionsOf(role).length > 0,
    );
    if (idle.length > 0) throw new Violation("nothing left", `${idle[0].name} serves no pod, and has policies`);
  }

  /** A denied edit may keep any earlier one that is allowed: which of them Lanyard saw depends on the faults. */
  #check(cluster, key) {
    const [namespace, name] = key.split("/");
    const asked = this.#askedOn(cluster).get(key) ?? [];
    const allowed = asked.filter(({ action, folder }) => this.#allowed.includes(action) && folder === namespace);
    const has = permissionsOfPod(this.#world, cluster, key);
    const about = `${key} on ${cluster} has [${has}]`;
    if (!has.every((one) => allowed.map(permissionFor).includes(one))) throw new Violation("within the rule", about);
    if (asked.length > 0) {
      const isGranted = allowed.includes(asked.at(-1));
      if (isGranted && has.join() !== permissionFor(asked.at(-1))) throw new Violation("granted", about);
      const answer = conditionOf(this.#world.cluster(cluster).objects.get(POD_ROLES, namespace, name));
      if (answer !== (isGranted ? "Ready Granted" : "Stalled BeyondRule"))
        throw new Violation("answered", `${about}, and is ${answer}`);
    }
    return this.#world.roleOfPod(cluster, key);
  }
}
