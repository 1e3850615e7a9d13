/** A write takes effect, its reply is lost, and the SDK sends it again. */

import { expect, test } from "vitest";
import { aTeam, ELEVATION_RULE, elevate, levelOfPerson, runAs } from "../support/elevation.ts";
import { itemNameIn, takesLeaseOn } from "../support/table.ts";
import { aWorld } from "../support/world.ts";

/** The SDK's own retries, with no pause between them. */
const retrying = () => ({
  retryStrategy: {
    acquireInitialRetryToken: async () => ({ getRetryCount: () => 0, getRetryDelay: () => 0 }),
    async refreshRetryTokenForRetry(token, { errorType }) {
      if (token.getRetryCount() > 0 || errorType === "CLIENT_ERROR") throw new Error("No more attempts.");
      return { ...token, getRetryCount: () => 1 };
    },
    recordSuccess() {},
  },
});

function loseFirstReplies({ sandbox }) {
  const retries = new Set();
  const isFirstAttempt = ({ input }) => !retries.delete(JSON.stringify(input)) && retries.add(JSON.stringify(input));
  sandbox.fail((call) => call.service === "dynamodb" && call.write && isFirstAttempt(call), { after: true });
}

test("with the first reply to every write to the table lost, access is given and taken with no delay", async () => {
  const world = await aWorld({}, { client: retrying() });
  await world.createCluster("prod");
  loseFirstReplies(world);

  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.drain();
  expect(await world.answers()).toEqual(["dev view: granted InPlace"]);
  await world.untagRole("dev", "lanyard/access/prod");
  await world.drain();
  expect([world.levelOf("prod", "dev"), await world.answers(), world.metric("PassFailed")]).toEqual([
    undefined,
    [],
    [],
  ]);
});

test("so is an elevation, whose calls are not taken for replays", async () => {
  const world = await aWorld({}, { client: retrying(), deployed: false });
  const { ana, lee } = aTeam(world);
  await world.deploy({ elevation: [ELEVATION_RULE] });
  await world.createCluster("prod", { namespaces: ["web"] });
  loseFirstReplies(world);

  const id = await elevate(world, ana, lee);
  expect(levelOfPerson(world, "prod", ana, "web")).toBe("admin");
  expect((await runAs(world, ana, `elevations end ${id}`)).code).toBe(0);
  await world.drain();
  expect(levelOfPerson(world, "prod", ana, "web")).toBeUndefined();
});

test("a lease that was taken though every reply was lost is given back", async () => {
  const world = await aWorld();
  const prod = await world.createCluster("prod");
  world.sandbox.fail((call) => takesLeaseOn(call, prod), { after: true, times: 1 });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  expect(world.levelOf("prod", "dev")).toBe("view");
});

test("crossing off a job twice does not cross off the one that came in between", async () => {
  const world = await aWorld({}, { client: retrying() });
  const prod = await world.createCluster("prod");
  const stop = world.sandbox.intercept(async (call, proceed) => {
    if (call.action !== "DeleteItem" || call.input.Key.pk.S !== prod || !itemNameIn(call).endsWith("/dev"))
      return proceed();
    stop();
    await proceed();
    await world.untagRole("dev", "lanyard/access/prod");
    await world.backend.poll("events");
    throw new Error("The reply is lost.");
  });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.drain();
  expect([world.events("Request Granted").length, world.levelOf("prod", "dev")]).toEqual([1, undefined]);
});
