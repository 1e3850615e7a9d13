/** The metrics that the stack's alarms watch, as the handlers write them. */

import { expect, test } from "vitest";
import { DENIED } from "../../support/accounts.ts";
import { reasonsIn } from "../../support/status.ts";
import { aWorld, byLanyard, MINUTE, skipAhead } from "../../support/world.ts";

async function granted() {
  const world = await aWorld({ sweep: { every: "24h" } });
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  return world;
}

test.each(["DeleteAccessEntry", "DescribeAccessEntry"])(
  "a revocation that keeps failing at %s is counted in each of the alarm's periods, until it succeeds",
  async (action) => {
    const world = await granted();
    const relent = world.sandbox.fail(action, DENIED);
    await world.untagRole("dev", "lanyard/access/prod");
    const isCounted = async () => {
      const before = world.metric("FailingRevocations").length;
      await world.advance(10 * MINUTE);
      return world.metric("FailingRevocations").length > before;
    };
    expect([await isCounted(), await isCounted(), await isCounted()]).toEqual([true, true, true]);
    expect(reasonsIn(await world.findings())).toContain("RevocationFailing");

    relent();
    expect([await isCounted(), world.levelOf("prod", "dev")]).toEqual([false, undefined]);
  },
);

test("one cluster that cannot be swept makes the sweep stale, though its account's goes on", async () => {
  const world = await granted();
  const relent = world.sandbox.fail((call) => byLanyard(call) && call.action === "DescribeCluster", DENIED);
  const age = () => world.metric("SweepAgeSeconds").at(-1) / 3600;
  await skipAhead(world, 73 * 60 * MINUTE);
  expect(age()).toBeGreaterThan(72);
  relent();
  await skipAhead(world, 6 * MINUTE);
  await world.backend.tick();
  expect(age()).toBeLessThan(1);
});
