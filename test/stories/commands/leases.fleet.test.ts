import { expect, test } from "vitest";
import { addEntry } from "../../support/access.ts";
import { takesLeaseOn } from "../../support/table.ts";
import { aWorld, MINUTE, SECOND } from "../../support/world.ts";

/** `prod` has a grant that ends in a minute, and an entry to adopt. */
async function withWorkAhead() {
  const world = await aWorld();
  await world.createCluster("prod");
  await addEntry(world, await world.createRole("legacy"), "View");
  await world.tagRole("legacy", { "lanyard/access/prod": "view" });
  await world.createRole("oncall", { "lanyard/access/prod": `admin until=${world.in(100 * SECOND)}` });
  await world.settle();
  expect(world.levelOf("prod", "oncall")).toBe("admin");
  return world;
}

const backlogOf = async (world) => (await world.json("doctor")).checks.find(({ check }) => check === "backlog");

test("a killed command holds up expiry only briefly, and doctor shows its lease meanwhile", async () => {
  const world = await withWorkAhead();
  let killed = false;
  const revive = world.sandbox.fail((call) => {
    killed ||= call.action === "DescribeAccessEntry";
    return killed;
  });
  await world.cli("adopt prod");
  revive();

  await world.advance(70 * SECOND);
  expect(world.levelOf("prod", "oncall")).toBe("admin");
  expect(await backlogOf(world)).toMatchObject({
    ok: false,
    message: expect.stringContaining(`Someone's command holds the lease on ${world.clusterArn("prod")} until`),
  });
  await world.advance(80 * SECOND);
  expect([world.levelOf("prod", "oncall"), (await backlogOf(world)).ok]).toEqual([undefined, true]);
});

test("a slow command keeps its lease for as long as it works", async () => {
  const world = await withWorkAhead();
  const start = world.now;
  let isHeld = false;
  world.sandbox.intercept(async (call, proceed) => {
    isHeld ||= takesLeaseOn(call, world.clusterArn("prod"));
    if (isHeld) world.sandbox.clock.advance(2 * SECOND);
    return proceed();
  });
  expect(await world.cli("adopt prod")).toMatchObject({ code: 0, stderr: "" });
  expect(world.now - start).toBeGreaterThan(MINUTE);
});

test.for(["sync", "adopt prod", "release prod"])("an interrupted %s lets go at once", async (command) => {
  const world = await withWorkAhead();
  const interruption = new AbortController();
  const stop = world.sandbox.intercept((call, proceed) => {
    if (call.action === "DescribeAccessEntry" || call.action === "GetRole") interruption.abort();
    return proceed();
  });
  // As the process does, it takes no lease once interrupted, and ends with the last that it holds.
  const held = [];
  const deferExit = (work) =>
    interruption.signal.aborted ? Promise.reject(new Error("Ended.")) : held[held.push(work(interruption.signal)) - 1];
  const start = world.sandbox.calls.length;
  expect((await world.cli(command, { deferExit })).code).toBe(1);
  await Promise.allSettled(held);
  stop();
  expect(world.sandbox.calls.slice(start).filter(({ write, service }) => write && service === "eks")).toEqual([]);

  await world.untagRole("oncall", "lanyard/access/prod");
  await world.drain();
  expect(world.levelOf("prod", "oncall")).toBeUndefined();
});
