/** Each recording was made by the release that it is named after. If this fails, change the code, and never a recording. */

import { join } from "node:path";
import { expect, test } from "vitest";
import { isOutside } from "../../support/calls.ts";
import { filesIn, ROOT } from "../../support/manual.ts";
import { ALL_ACCESS, accessIn } from "../../support/one-of-everything.ts";
import { restore } from "../../support/recording.ts";
import { reasonsFound } from "../../support/status.ts";
import { backUpTable, recordsSweepOf } from "../../support/table.ts";
import { MINUTE } from "../../support/world.ts";

const RECORDINGS = filesIn("test/stories/upgrade/unfinished", ".jsonl");

const stored = async (world, prefix) => (await backUpTable(world)).filter(({ sk }) => sk.S.startsWith(prefix));

const records = (world) => Promise.all(["claim#", "status#", "finding#"].map((prefix) => stored(world, prefix)));

test("the first release's recording of unfinished work is there", () => {
  expect(RECORDINGS).toContain("test/stories/upgrade/unfinished/0.1.0.jsonl");
});

test.each(RECORDINGS)("the first sweep over %s runs its jobs, and changes nothing", async (file) => {
  const world = await restore(join(ROOT, file));
  const jobsDueBy = async (time) => (await stored(world, "job#")).filter(({ dueAt }) => Number(dueAt.N) <= time);
  const before = await records(world);
  expect(before.map((items) => items.length)).not.toContain(0);
  expect(await jobsDueBy(world.now + MINUTE)).not.toEqual([]);

  const calls = await world.callsDuring(() => world.sweep());

  const swept = ["new", "old"].filter((name) => calls.some((call) => recordsSweepOf(call, world.clusterArn(name))));
  expect([swept, await jobsDueBy(world.now)]).toEqual([["new", "old"], []]);
  expect(calls.filter((call) => call.write && isOutside(call)).map(({ action }) => action)).toEqual([]);
  expect(await records(world)).toEqual(before);
  expect([accessIn(world), await reasonsFound(world)]).toEqual([ALL_ACCESS, ["PinnedTagChanged", "UnmanagedAdmin"]]);

  // The request that was waiting for its namespace is still being tried.
  expect(await world.answers()).toContain("early view:soon: pending NamespaceMissing");
  world.addNamespaces("old", "soon");
  await world.advance(5 * MINUTE);
  expect(world.levelOf("old", "early", "soon")).toBe("view");
});
