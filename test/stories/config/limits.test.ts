/** Each limit that docs/reference/limits.md states, on both sides of the line. */

import { readYaml } from "@lanyard/core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { configOf, World } from "../../support/world.ts";

const MIB = 1_048_576;

let world: World;
beforeAll(async () => {
  world = await World.start();
  await world.createCluster("prod");
});
afterAll(() => world.close());

const problemsIn = (text) => {
  const read = readYaml(text);
  return "problems" in read ? read.problems.map(({ line, message }) => `${line}: ${message}`) : [];
};

test("a file of 1 MiB deploys, and commands read it back from the table; a byte more is refused", async () => {
  const padded = (bytes) => `${configOf({ sweep: { maxRemovals: 5 } })}#é`.padEnd(bytes - 1, "x");
  world.backend.deploy(padded(MIB));
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  expect(await world.answers()).toEqual(["dev view: granted InPlace"]);

  world.write("large.yaml", padded(MIB + 1));
  expect(await world.cli("validate --config large.yaml")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("larger than the limit of 1 MiB"),
  });
});

test("40 levels are read and 41 are not, even when aliases make them", () => {
  const nested = (levels, inner = "") => "[".repeat(levels) + inner + "]".repeat(levels);
  const aliased = (levels) => `a: &a ${nested(20)}\nb: ${nested(levels - 21, "*a")}`;
  for (const ofDepth of [nested, aliased]) {
    expect(problemsIn(ofDepth(40))).toEqual([]);
    expect(problemsIn(ofDepth(41))).toEqual(["1: It is nested more than 40 levels deep, which is the limit."]);
  }
});

test("an anchor's value may stand in 1,000 places, and no more", () => {
  const inPlaces = (places) => `- &a x\n${"- *a\n".repeat(places - 1)}`;
  expect(problemsIn(inPlaces(1000))).toEqual([]);
  expect(problemsIn(inPlaces(1001))).toEqual(["1: Aliases expand more than 1000 times, which is the limit."]);
});

test("an event of 256 KiB is acted on; a larger one is dropped and counted, and the sweep does its work", async () => {
  world.loseEvents();
  const send = async (roleName, bytes) => {
    await world.createRole(roleName, { "lanyard/access/prod": "view" });
    const detail = { eventName: "CreateRole", requestParameters: { roleName } };
    const body = JSON.stringify({ source: "aws.iam", account: world.account, region: world.region, detail });
    world.backend.queue("events").send(body.padEnd(bytes));
    await world.settle();
    return world.levelOf("prod", roleName);
  };
  expect([await send("fits", MIB / 4), await send("over", MIB / 4 + 1)]).toEqual(["view", undefined]);
  expect([world.metric("EventsDropped"), world.backend.queue("dead").messages.size]).toEqual([[1], 0]);
  await world.sweep();
  expect(world.levelOf("prod", "over")).toBe("view");
});

test("lone CRs end lines, and what pasting leaves behind is named", () => {
  expect(readYaml("a: 1\rb: 2\r")).toMatchObject({ documents: [{ value: { a: 1, b: 2 } }] });
  expect(problemsIn("```yaml\na: 1\n```\n")).toEqual([expect.stringMatching(/^1: This is a Markdown code fence/)]);
  expect(problemsIn("a: 1\nb:\u00A02\nc: 3\n")).toEqual([expect.stringMatching(/^2: This line has a no-break space/)]);
});
