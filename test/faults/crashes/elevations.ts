/** Stories of an elevation. The handler that is killed may be `elevate` itself, and then the person tries again. */

import assert from "node:assert/strict";
import { approvalOf, aTeam, callAs, ELEVATION_RULE, levelOfPerson, requestFor } from "../../support/elevation.ts";
import { MINUTE } from "../../support/faults/fault-world.ts";

const listed = async (world) => (await callAs(world, aTeam(world).ana, { action: "list" })).elevations;
const twice = (call) => call().catch(call);

const ask = (duration) => (world) => callAs(world, aTeam(world).ana, requestFor("blue", "admin:web", duration));

const answer = (callFor) => (world) =>
  twice(async () => callAs(world, aTeam(world).lee, callFor((await listed(world))[0])));

const approve = answer(approvalOf);

function story(name, mode, fileWith, { before, act, level }) {
  return {
    name: `elevation ${name} in ${mode} mode`,
    mode,
    async before(world) {
      aTeam(world);
      await world.deploy(fileWith({ elevation: [ELEVATION_RULE] }));
      await world.advance(MINUTE);
      for (const step of before) await step(world);
    },
    act,
    ends: [],
    // Undisturbed, it must be so within seconds, and not only in the end.
    isPrompt: true,
    check(world) {
      const { ana, ben } = aTeam(world);
      assert.deepEqual(
        [ana, ben].map((who) => levelOfPerson(world, "blue", who, "web")),
        [level, undefined],
      );
    },
  };
}

export const elevationStories = (fileWith) =>
  ["API", "CONFIG_MAP"].flatMap((mode) => [
    story("granted", mode, fileWith, { before: [ask(60 * MINUTE)], act: approve, level: "admin" }),
    story("ended", mode, fileWith, {
      before: [ask(60 * MINUTE), approve],
      act: answer(({ id }) => ({ action: "end", id })),
      level: undefined,
    }),
    story("expired", mode, fileWith, { before: [ask(2 * MINUTE), approve], act() {}, level: undefined }),
  ]);
