import { expect, test } from "vitest";
import { parse } from "yaml";
import { aWorldToTest, remainsIn, runSelftest, TEAM_RULE } from "../../support/selftest.ts";
import { byLanyard, HOUR } from "../../support/world.ts";

const STEPS = ["roles", "event", "grant", "sign-in", "drift repair", "expiry", "removal"];

const ownWrites = (world, start) => world.sandbox.calls.slice(start).filter((call) => call.write && !byLanyard(call));

test("it passes, asks for next to nothing, touches only what it made, and leaves none of it", async () => {
  const oncall = { principals: ["role/sre/*"], clusters: { name: "*" }, access: ["group:oncall", "edit:web"] };
  const world = await aWorldToTest({ allow: [oncall, TEAM_RULE] });
  const start = world.sandbox.calls.length;
  const { code, checks, skipped, stdout, failures } = await runSelftest(world);

  expect({ code, failures, skipped }).toEqual({ code: 0, failures: {}, skipped: [] });
  expect(checks.map(({ name }) => name).slice(3, 10)).toEqual(STEPS);
  expect(checks).toHaveLength(22);
  expect(stdout).not.toMatch(/\d{12}|arn:/);

  const writes = ownWrites(world, start);
  const targets = writes.map(({ input }) => input.RoleName ?? input.principalArn);
  expect(targets.filter((target) => !/lanyard-selftest-\w{6}-[a-d]$/.test(target))).toEqual([]);
  const asked = writes.flatMap(({ input }) => input.Tags ?? []).filter(({ Key }) => Key.startsWith("lanyard/"));
  expect(asked).toHaveLength(3);
  for (const { Value } of asked) expect(Value).toMatch(/^view:lanyard-selftest until=/);
  expect(remainsIn(world)).toEqual([]);
  await world.settle();
  expect([await world.answers(), await world.findings()]).toEqual([["dev edit: granted InPlace"], []]);
});

test("it says what it will make, and makes nothing without a yes", async () => {
  const world = await aWorldToTest();
  const start = world.sandbox.calls.length;
  expect(await world.cli("selftest prod")).toMatchObject({ code: 1, stderr: expect.stringContaining("Pass --yes") });
  for (const answer of ["", "no", "yesterday"]) {
    const { code, stdout, stderr } = await world.cli("selftest prod", { ask: async () => answer });
    expect([code, stdout.endsWith("Nothing was made.\n")]).toEqual([1, true]);
    expect(stderr).toMatch(
      /role\/teams\/lanyard-selftest\/\S+-a asks for view:lanyard-selftest on prod, for at most 30m/,
    );
  }
  expect((await world.cli("selftest prod --yes --boundary mine")).stderr).toContain("is not a managed policy's ARN");
  expect((await world.cli("selftest prdo --yes")).stderr).toContain("prod");
  expect(ownWrites(world, start)).toEqual([]);
});

test("it takes no name that a rule spells out, and prints a rule that works", async () => {
  const named = { ...TEAM_RULE, principals: ["role/teams/*/dev", "sso:*", "user/*", "444455556666:role/*"] };
  const pods = { principals: ["role/*"], clusters: { name: "*" }, pod: ["*/*"] };
  const world = await aWorldToTest({ allow: [named, pods] });
  const start = world.sandbox.calls.length;
  const { code, failures } = await runSelftest(world);
  expect([code, Object.keys(failures), ownWrites(world, start)]).toEqual([1, ["allow rule"], []]);

  await world.deploy({ allow: parse(failures["allow rule"].split("deploy: ")[1]) });
  const { stdout } = await world.cli("selftest prod", { ask: async () => " Y\r" });
  expect(stdout).toMatch(/^ok +[\d.]+s {2}expiry: /m);
  expect(stdout).toMatch(/All 22 checks passed\.\n$/);
});

test("Ctrl-C stops it, and it cleans up without Lanyard's help", async () => {
  const world = await aWorldToTest();
  let interrupt;
  const wait = async (duration) => {
    if (remainsIn(world).length < 5) return world.advance(duration);
    interrupt();
  };
  const result = await runSelftest(world, { io: { wait, onInterrupt: (listener) => (interrupt = listener) } });
  expect(result).toMatchObject({ code: 1, ok: false, stopped: "interrupted", failures: {} });
  expect(result.checks.at(-1)).toMatchObject({ name: "cleanup", ok: true });
  expect(remainsIn(world)).toEqual([]);
});

test("what a killed run left expires by itself, and the next run removes it and no look-alike", async () => {
  const world = await aWorldToTest();
  await world.createRole("lanyard-selftest-mine");
  await world.createRole("marked", { "lanyard-selftest": world.clusterArn("prod") });
  await new Promise((killed) => {
    const wait = (duration) => (remainsIn(world).length < 6 ? world.advance(duration) : new Promise(() => killed(0)));
    world.cli("selftest prod --yes", { wait });
  });
  world.sandbox.clock.advance(HOUR);
  await world.settle();
  expect((await world.entriesOf("prod")).filter((arn) => arn.includes("selftest"))).toEqual([]);

  const { code, stderr } = await runSelftest(world);
  expect([code, stderr.match(/An earlier run left/g).length]).toEqual([0, 3]);
  expect(remainsIn(world)).toEqual([world.roleArn("lanyard-selftest-mine")]);
  expect(world.sandbox.iam().state.find("role", "marked")).toBeDefined();
});
