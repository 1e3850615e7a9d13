import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { RealCluster } from "../support/real/kubernetes.ts";
import { World } from "../support/world.ts";

// What each level adds to the one before it.
const POWERS = [
  "list pods -n web",
  "get secrets -n web",
  "create rolebindings -n web",
  "create clusterrolebindings",
  "list pods -n default",
];

describe.each(["CONFIG_MAP", "API_AND_CONFIG_MAP"])("a real API server in %s mode", (mode) => {
  let world: World;
  let real: RealCluster;
  beforeAll(async () => {
    world = await World.start();
    real = await RealCluster.create(world, "prod", { mode, namespaces: ["web"] });
  });
  afterAll(async () => {
    await real?.close();
    world.close();
  });

  test.each([
    ["view", [true, false, false, false, true]],
    ["edit", [true, true, false, false, true]],
    ["admin", [true, true, true, false, true]],
    ["cluster-admin", [true, true, true, true, true]],
    ["view:web", [true, false, false, false, false]],
    ["edit:web", [true, true, false, false, false]],
    ["admin:web", [true, true, true, false, false]],
  ])("kubectl auth can-i goes from no to yes to no for %s", async (word, expected) => {
    const role = word.replace(":", "-in-");
    const powers = () => Promise.all(POWERS.map((power) => real.can({ role }, power)));
    await world.createRole(`teams/${role}`);
    expect(await real.can({ role }, POWERS[0])).toBe(false);

    await world.tagRole(role, { "lanyard/access/prod": word });
    await world.drain();
    expect(await world.answers()).toEqual([`${role} ${word}: granted InPlace`]);
    expect(await powers()).toEqual(expected);

    await world.untagRole(role, "lanyard/access/prod");
    await world.drain();
    expect(await powers()).not.toContain(true);
  });
});
