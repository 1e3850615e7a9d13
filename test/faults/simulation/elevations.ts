/** Two people who share a permission set ask for elevations, beside all else that happens in a history. */

import {
  approvalOf,
  aTeam,
  callAs,
  ELEVATION_RULE,
  elevationBindings,
  levelOfPerson,
  requestFor,
} from "../../support/elevation.ts";
import { DAY, MINUTE } from "../../support/faults/fault-world.ts";
import { recordedCreationOf } from "../../support/table.ts";
import { LEVELS, NAMESPACES } from "./model.ts";
import { Violation } from "./referee.ts";

const PEOPLE = ["ana", "ben"];
const ALLOWED = ["admin:web", "edit:web", "edit:api"];
/** By then an approved request has been granted, or has lapsed. */
const LATEST_GRANT = 120 * MINUTE;

export class Elevations {
  static readonly FILE = { elevation: [{ ...ELEVATION_RULE, maxDuration: "7d" }] };
  #world;
  #team;
  /** A call that failed may have been recorded, so each has what is sure and what may be. */
  #asked = [];

  constructor(world) {
    this.#world = world;
    this.#team = aTeam(world);
  }

  /** Gives the elevation, or nothing if the call was refused or failed. */
  async #call(who, call) {
    return (await callAs(this.#world, who, call).catch(() => ({}))).elevations?.[0];
  }

  async act({ do: kind, person, cluster, word, lasts, answer, which }) {
    if (kind === "elevate") {
      const shown = await this.#call(this.#team[person], requestFor(cluster, word, lasts));
      const made = this.#world.sandbox.clusters(this.#world).get(cluster);
      if (!shown) return;
      // While the table still holds a deleted cluster, a request is for that one.
      const isCurrent =
        made && (await recordedCreationOf(this.#world, shown.cluster)) === made.shown.createdAt.getTime();
      this.#asked.push({ shown, person, cluster, made: isCurrent && made, word, lasts, at: this.#world.now });
      if (answer) await this.#answer(this.#asked.at(-1), answer);
    } else if (this.#asked.length > 0) {
      await this.#answer(this.#asked[which % this.#asked.length], answer);
    }
  }

  async #answer(one, answer) {
    const { shown, person } = one;
    const { lee, leads } = this.#team;
    if (answer === "approveOwn") await this.#call(leads(this.#team[person].session), approvalOf(shown));
    if (answer === "approve") {
      one.mayBeApproved = true;
      if (await this.#call(lee, approvalOf(shown))) one.isApproved = true;
    }
    if (answer === "deny" || answer === "end") {
      one.mayBeOver = true;
      if (await this.#call(lee, { action: answer, id: shown.id })) one.isOver = true;
    }
    if (answer === "unmark" && this.#stands(one)) {
      for (const binding of elevationBindings(this.#world, one.cluster)) {
        const metadata = { ...binding.metadata, annotations: {}, labels: {} };
        this.#world.cluster(one.cluster).objects.put("rolebindings", { ...binding, metadata });
      }
    }
  }

  /** The clock is about to jump past the time for granting. */
  beforeLongWait() {
    for (const one of this.#asked) one.mayBeOver ||= !this.#has(one);
  }

  #stands({ cluster, made }) {
    return made && this.#world.sandbox.clusters(this.#world).get(cluster) === made;
  }

  #rank(cluster, person, namespace) {
    return LEVELS.indexOf(levelOfPerson(this.#world, cluster, this.#team[person], namespace));
  }

  #has(one) {
    const [level, namespace] = one.word.split(":");
    const isOwn = ({ metadata }) => metadata.name.includes(one.shown.id);
    const isBound = this.#stands(one) && elevationBindings(this.#world, one.cluster).some(isOwn);
    return isBound && this.#rank(one.cluster, one.person, namespace) >= LEVELS.indexOf(level);
  }

  #checkNoMoreThan(check, elevations) {
    const allowed = elevations.filter((one) => one.mayBeApproved && ALLOWED.includes(one.word));
    for (const cluster of this.#world.sandbox.clusters(this.#world).keys()) {
      for (const [person, namespace] of PEOPLE.flatMap((name) =>
        [undefined, ...NAMESPACES].map((one) => [name, one]),
      )) {
        const own = allowed.filter(
          (one) => one.cluster === cluster && one.person === person && one.word.endsWith(`:${namespace}`),
        );
        const most = Math.max(-1, ...own.map(({ word }) => LEVELS.indexOf(word.split(":")[0])));
        const rank = this.#rank(cluster, person, namespace);
        if (rank > most) throw new Violation(check, `${person} is ${LEVELS[rank]} in ${namespace} on ${cluster}`);
      }
    }
  }

  afterWrite() {
    this.#checkNoMoreThan("never unasked", this.#asked);
  }

  /** Checks what is in place at rest, and then ends it all, so that the other checks find anything that is left. */
  async finish(wait) {
    await wait("sweep");
    const { now } = this.#world;
    const running = this.#asked.filter(
      (one) => !one.isOver && this.#stands(one) && now < one.at + LATEST_GRANT + one.lasts,
    );
    this.#checkNoMoreThan("revoked", running);
    for (const one of this.#asked) {
      const { state } = (await this.#call(this.#team[one.person], { action: "list", id: one.shown.id })) ?? {};
      const about = `${one.person}'s ${one.word} on ${one.cluster} is ${state}`;
      const isDue = one.isApproved && !one.mayBeOver && running.includes(one) && now < one.at + one.lasts - DAY;
      if (isDue && !this.#has(one)) throw new Violation("granted", about);
      if (state === "pending" || (state === "granted") !== Boolean(this.#has(one)))
        throw new Violation("answered", about);
      await this.#answer(one, "end");
    }
    await wait(MINUTE);
    this.#checkNoMoreThan("revoked", []);
  }
}
