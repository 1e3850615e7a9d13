/** Faults that the simulation or the crash sweep found, each as the shortest story that shows it. */

import { expect, test } from "vitest";
import { keptUnder, recordsClusterReady } from "../support/table.ts";
import { aWorld, everyCluster, MINUTE, SECOND } from "../support/world.ts";

test("no binding is made for a row that someone else's stands in the way of", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  const theirs = `- rolearn: ${world.roleArn("dev")}\n  username: dev\n  groups: [ops]\n`;
  world.editAwsAuth("prod", { mapRoles: world.ownRow() + theirs });
  const writes = await world.writesDuring(async () => {
    await world.createRole("dev", { "lanyard/access/prod": "view" });
    await world.sweep();
  });
  expect(writes).toEqual([]);
  expect(await world.answers()).toEqual(["dev view: conflict NotOwned"]);
});

test("a provider that IAM does not show yet still goes with its cluster", async () => {
  const world = await aWorld(everyCluster({ oidc: true }));
  const iam = world.sandbox.iam();
  iam.lag = 90 * SECOND;
  await world.createCluster("prod");
  expect(iam.state.providers.size).toBe(1);
  await world.eks.deleteCluster({ name: "prod" });
  await world.advance(6 * MINUTE);
  expect(iam.state.providers.size).toBe(0);
  expect(await keptUnder(world, world.clusterArn("prod"))).toEqual([]);
});

test("Lanyard stops being a cluster admin when its last row goes, however late that is", async () => {
  const world = await aWorld(everyCluster({ backend: "aws-auth" }));
  await world.createCluster("prod", { mode: "API_AND_CONFIG_MAP" });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  const mend = world.sandbox.fail("update configmaps");
  await world.deploy({});
  await world.advance(MINUTE);
  expect(world.levelOf("prod", "lanyard")).toBe("cluster-admin");
  mend();
  await world.advance(3 * MINUTE);
  expect(world.levelOf("prod", "lanyard")).toBe("edit");
});

test("a cluster that is recorded as ready has been announced", async () => {
  const world = await aWorld();
  world.sandbox.fail(recordsClusterReady, { after: true, times: 1 });
  await world.createCluster("prod");
  await world.settle();
  expect(world.events("Cluster Ready")).not.toEqual([]);
});

test("a region that leaves the file gets no new grant, and the old ones still end", async () => {
  const world = await aWorld({ regions: ["us-east-1", "eu-west-1"] });
  const europe = world.as({ region: "eu-west-1" });
  await world.createCluster("prod", { admin: europe });
  await world.createRole("oncall", { "lanyard/access/prod": `admin until=${world.in(5 * MINUTE)}` });
  await world.createRole("reader", { "lanyard/access/prod": "view" });
  await world.settle();
  const levels = () => ["oncall", "reader", "dev"].map((role) => europe.levelOf("prod", role));

  await world.deploy({ regions: ["us-east-1"] });
  await world.createRole("dev", { "lanyard/access/prod": "admin" });
  await world.settle();
  expect(levels()).toEqual(["admin", "view", undefined]);
  expect(await world.answers()).toContain("dev admin: denied ClusterNotManaged");
  expect((await world.cli("plan")).stdout).toContain("0 to create");

  await world.advance(5 * MINUTE);
  expect(levels()).toEqual([undefined, "view", undefined]);
  await world.cli("uninstall --revoke");
  expect(levels()).toEqual([undefined, undefined, undefined]);
});

test("a failed read does not use up the second look that a stale one needs", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "admin" });
  await world.settle();
  world.sandbox.iam().lag = 10 * SECOND;
  world.sandbox.fail("GetRole", { times: 1 });
  await world.untagRole("dev", "lanyard/access/prod");
  await world.settle();
  expect(world.levelOf("prod", "dev")).toBeUndefined();
});

test("someone else's entry in the place of one just deleted is not taken for Lanyard's", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const principalArn = await world.createRole("dev", { "lanyard/access/prod": "admin" });
  await world.settle();
  world.sandbox.fail("DeleteAccessEntry", { after: true, times: 1 });
  await world.untagRole("dev", "lanyard/access/prod");
  await world.drain();
  await world.eks.createAccessEntry({ clusterName: "prod", principalArn, kubernetesGroups: ["ops"] });
  await world.settle();
  expect(await world.answers()).toEqual([]);
  expect(await world.findings()).toEqual([]);
  expect(world.cluster("prod").entries.has(principalArn)).toBe(true);
});

/** The level that a role has after each call made meanwhile, without repeats. */
async function levelsDuring(world, role, namespace, work) {
  const levels = [];
  const undo = world.sandbox.intercept(async (_call, proceed) => {
    const result = await proceed();
    levels.push(world.levelOf("prod", role, namespace));
    return result;
  });
  await work();
  await world.settle();
  undo();
  return [...new Set(levels)];
}

test("a move from a row to an entry never leaves the role without its level", async () => {
  const world = await aWorld(everyCluster({ backend: "aws-auth" }));
  await world.createCluster("prod", { mode: "API_AND_CONFIG_MAP", namespaces: ["web"] });
  const arn = await world.createRole("dev", { "lanyard/access/prod": "edit:web group:oncall" });
  await world.settle();
  expect(await levelsDuring(world, "dev", "web", () => world.deploy({}))).toEqual(["edit"]);
  expect(world.cluster("prod").entries.get(arn).shown.kubernetesGroups).toEqual(["oncall"]);
});

test("two namespaces that swap levels each keep one throughout", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { namespaces: ["web", "api"] });
  await world.createRole("dev", { "lanyard/access/prod": "view:web edit:api" });
  await world.settle();
  const swap = () => world.tagRole("dev", { "lanyard/access/prod": "edit:web view:api" });
  const swapBack = () => world.tagRole("dev", { "lanyard/access/prod": "view:web edit:api" });
  expect(await levelsDuring(world, "dev", "api", swap)).toEqual(["edit", "view"]);
  expect(await levelsDuring(world, "dev", "api", swapBack)).toEqual(["view", "edit"]);
});

test("a binding that a slow writer puts back after its release goes at the next sweep", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  const { objects } = world.cluster("prod");
  const [binding] = objects.list("clusterrolebindings");
  await world.untagRole("dev", "lanyard/access/prod");
  await world.settle();
  objects.put("clusterrolebindings", binding);
  await world.sweep();
  expect(objects.list("clusterrolebindings")).toEqual([]);
});
