/** Holds the sandbox to the model: after each of Lanyard's writes, and once things have come to rest. */

import { readHoldings } from "../../support/table.ts";
import { CLUSTERS, RIVALS_GROUP, ROLES, WORKLOADS } from "./model.ts";
import { abilitiesNow, isMarked, rowsOf, trustedPods } from "./observed.ts";
import { judgePodRoles, unboundedRoles } from "./pod-roles.ts";

export class Violation extends Error {
  readonly check: string;

  constructor(check, message) {
    super(`${check}: ${message}`);
    this.check = check;
  }
}

const lacking = (wanted, found) => [...wanted].filter((one) => !found.has(one));

function insist(check, faults, what) {
  if (faults.length > 0) throw new Violation(check, `${what} ${faults.join(", ")}`);
}

export class Referee {
  #world;
  #model;
  /** What others made, by name: how to read it, and how it read at first. */
  #guarded = new Map();
  /**
   * For each role on each cluster: all that it was ever entitled to, what it has and nobody has asked to end, and each
   * end that was ever set.
   */
  #seats = CLUSTERS.flatMap((cluster) =>
    ROLES.map((role) => ({ cluster, role, ever: new Set([`group:${RIVALS_GROUP}`]), secure: new Set(), ends: [] })),
  );

  /** Earlier states of the roles, each with the time until which IAM still shows it. */
  #stale = [];

  constructor(world, model) {
    this.#world = world;
    this.#model = model;
  }

  get #occupied() {
    return this.#seats.filter(({ cluster, role }) => this.#model.clusters.has(cluster) && this.#model.roles.has(role));
  }

  guard(name, read) {
    this.#guarded.set(name, { read, first: JSON.stringify(read()) });
  }

  unguard(prefix) {
    for (const name of this.#guarded.keys()) if (name.startsWith(prefix)) this.#guarded.delete(name);
  }

  /** Someone did something that may rightly interrupt this access. */
  expectChange({ cluster = undefined, role = undefined } = {}) {
    for (const seat of this.#seats)
      if ((cluster ?? seat.cluster) === seat.cluster && (role ?? seat.role) === seat.role) seat.secure.clear();
  }

  /** A lower level that cannot be put in place does not hold up the revocation of a higher one. */
  noteRefusal() {
    for (const seat of this.#occupied) {
      const { must } = this.#model.abilities(seat.cluster, seat.role, this.#world.now);
      if (lacking(abilitiesNow(this.#world, seat.cluster, seat.role), must).length > 0) seat.secure.clear();
    }
  }

  /** Someone other than Lanyard gave these. */
  excuse(cluster, role, abilities) {
    const { ever } = this.#seats.find((seat) => seat.cluster === cluster && seat.role === role);
    for (const ability of abilities) ever.add(ability);
  }

  /** Before each action. */
  noteWhatIamShows() {
    const { lag } = this.#world.sandbox.iam();
    this.#stale = this.#stale.filter(({ until }) => until > this.#world.now);
    if (lag > 0) this.#stale.push({ model: this.#model.withRolesFrozen(), until: this.#world.now + lag });
  }

  /** After each action. No reader can tell a stale answer from a current one, so both count as asking. */
  noteEntitlements() {
    for (const model of [this.#model, ...this.#stale.map((one) => one.model)])
      for (const { cluster, role } of this.#seats)
        if (model.clusters.has(cluster)) this.excuse(cluster, role, model.entitlements(cluster, role, this.#world.now));
    for (const seat of this.#occupied) {
      const { cluster, role, ends, secure } = seat;
      ends.push(...this.#model.endings(cluster, role, this.#world.now));
      // Through a change of request, the role keeps what both the old and the new one give.
      const { must } = this.#model.abilities(cluster, role, this.#world.now);
      seat.secure = new Set([...secure].filter((ability) => must.has(ability)));
    }
  }

  /** Access that is just as it should be must from now on stay, whatever fails. */
  noteWhatIsInPlace() {
    for (const seat of this.#occupied) {
      const { must } = this.#model.abilities(seat.cluster, seat.role, this.#world.now);
      const has = abilitiesNow(this.#world, seat.cluster, seat.role);
      if (lacking(has, must).length === 0) seat.secure = has;
    }
  }

  /** What must hold at every moment. */
  afterWrite({ action, input: { clusterName } }) {
    for (const [name, { read, first }] of this.#guarded)
      if (JSON.stringify(read()) !== first) throw new Violation("others' untouched", `${action} changed ${name}`);
    insist("never unasked", unboundedRoles(this.#world), `after ${action}, no boundary limits`);

    for (const seat of this.#occupied.filter(({ cluster }) => cluster === (clusterName ?? cluster))) {
      const { cluster, role } = seat;
      const has = abilitiesNow(this.#world, cluster, role);
      const { must } = this.#model.abilities(cluster, role, this.#world.now);
      // An expiry does not wait for a renewal that faults have kept Lanyard from reading.
      const ended = seat.ends.flatMap(({ ability, until }) => (until <= this.#world.now ? ability : []));
      seat.secure = new Set([...seat.secure].filter((ability) => must.has(ability) && !ended.includes(ability)));
      insist("never unasked", lacking(has, seat.ever), `after ${action}, ${role} on ${cluster} has`);
      insist("never interrupted", lacking(seat.secure, has), `after ${action}, ${role} on ${cluster} has lost`);
    }
  }

  /** Each role has what it should, and no more. Unless Lanyard is enforcing, no one succeeds to a service account. */
  checkAccess({ enforcing = true } = {}) {
    const seats = this.#occupied.map(({ cluster, role }) => ({
      ...{ cluster, role, has: abilitiesNow(this.#world, cluster, role) },
      ...this.#model.abilities(cluster, role, this.#world.now),
    }));
    for (const { cluster, role, has, must, may } of seats) {
      const isAnothers = (word) =>
        WORKLOADS[word] && (!enforcing || seats.some((one) => one.cluster === cluster && one.has.has(word)));
      const missing = lacking(must, has).filter((word) => !isAnothers(word));
      insist("revoked", lacking(has, may), `${role} on ${cluster} still has`);
      insist("granted", missing, `${role} on ${cluster} lacks`);
    }
    for (const role of this.#model.roles.keys()) {
      const running = seats.flatMap((one) =>
        one.role === role ? [...one.has].map((word) => `${one.cluster} ${word}`) : [],
      );
      insist("nothing left", lacking(trustedPods(this.#world, role), new Set(running)), `${role} still trusts`);
    }
  }

  /** Each cluster's pods have a role with exactly what the file says, and there is no other. */
  checkPodRoles() {
    const { lacking, left } = judgePodRoles(this.#world, this.#model);
    insist("granted", lacking, "the workload lacks its exact role on");
    insist("nothing left", left, "IAM still has the role");
  }

  /** Nothing that Lanyard made outlives its purpose, even where it gives nothing. */
  checkLeftovers() {
    const world = this.#world;
    for (const name of this.#model.clusters.keys()) {
      const cluster = world.cluster(name);
      const serves = (arn, test) => {
        const role = arn.replace(/.*\//, "");
        return [...this.#model.abilities(name, role, world.now).may].some(test);
      };
      const isIdle = (arn) =>
        !arn.endsWith("/lanyard") && !serves(arn, (word) => !WORKLOADS[word] && word !== `group:${RIVALS_GROUP}`);
      const isCurrent = (arn) => world.sandbox.iam().state.at(arn);
      const rows = rowsOf(cluster).filter(({ username }) => username !== "rival");
      const groups = [
        ...rows.flatMap((row) => row.groups),
        ...[...cluster.entries.values()].flatMap(({ shown }) => shown.kubernetesGroups),
      ];
      const job = cluster.objects.get("serviceaccounts", "web", "job");
      const leftovers = [
        ...[...cluster.entries].flatMap(([arn, { shown }]) =>
          isMarked(shown) && (isIdle(arn) || !isCurrent(arn)) ? `the entry for ${arn}` : [],
        ),
        ...rows.flatMap(({ rolearn }) => (isIdle(rolearn) ? `the row for ${rolearn}` : [])),
        ...[...cluster.associations].flatMap(([key, one]) => (world.roleOfPod(name, key) || !isMarked(one) ? [] : key)),
        ...(isMarked(job) && !world.roleOfPod(name, "web/job") ? ["web/job"] : []),
        ...["rolebindings", "clusterrolebindings"]
          .flatMap((resource) => cluster.objects.list(resource))
          .flatMap(({ subjects: [{ name: group }] }) => (groups.includes(group) ? [] : `the binding of ${group}`)),
      ];
      insist("nothing left", leftovers, `${name} still has`);
    }
    const issuers = [...this.#model.clusters.keys()].map((name) => world.cluster(name).shown.identity.oidc.issuer);
    const providers = [...world.sandbox.iam().state.providers.keys()].map((arn) =>
      arn.replace(/.*provider\//, "https://"),
    );
    insist("nothing left", lacking(providers, new Set(issuers)), "IAM still has a provider for");
    insist("granted", lacking(issuers, new Set(providers)), "IAM has no provider for");
  }

  /** Every revocation has finished in the table too. */
  async checkClaims() {
    const world = this.#world;
    const heldFor = await readHoldings(world);
    for (const { cluster, role } of this.#seats) {
      if (this.#model.asksFor(cluster, role, world.now)) continue;
      insist(
        "nothing left",
        heldFor(role, world.clusterArn(cluster)),
        `for ${role} on ${cluster}, the table still has`,
      );
    }
  }

  /** Every word has its answer, and nothing else has one. */
  async checkAnswers() {
    const world = this.#world;
    const { requests } = await world.status();
    const dead = requests.filter(
      ({ cluster }) => cluster.startsWith("arn:") && !this.#model.clusters.has(cluster.split("/")[1]),
    );
    insist(
      "answered",
      dead.map(({ word }) => word),
      "a deleted cluster still has an answer for",
    );

    for (const { cluster, role } of this.#seats.filter((seat) => this.#model.clusters.has(seat.cluster))) {
      const has = this.#model.roles.has(role) ? abilitiesNow(world, cluster, role) : new Set();
      const expected = this.#model.answers(cluster, role, world.now);
      const given = requests
        .filter((one) => one.cluster === world.clusterArn(cluster) && one.principal.endsWith(`/${role}`))
        .map(({ word, state }) => `${word} ${state}`);
      for (const { word, state } of expected) {
        const answer = `${word} ${state === "granted" && !has.has(word) ? "conflict" : state}`;
        if (!given.includes(answer))
          insist("answered", [given.join(", ")], `${role} on ${cluster} needs "${answer}", among`);
        given.splice(given.indexOf(answer), 1);
      }
      // An unreadable tag also answers for the words that it keeps.
      if (!expected.some(({ state }) => state === "invalid"))
        insist("answered", given, `${role} on ${cluster} also has`);
    }
  }
}
