import { expect, test } from "vitest";
import { keptAbout } from "../../support/table.ts";
import { aWorld, everyCluster, MINUTE, SECOND } from "../../support/world.ts";

const READY = everyCluster({ oidc: true, podIdentityAgent: true });

test("a new cluster gets its provider, its agent and all that was waiting for it", async () => {
  const world = await aWorld({
    ...READY,
    grants: [{ principal: "role/auditor", clusters: { name: "*" }, access: ["view"] }],
  });
  await world.createRole("auditor");
  await world.createRole("dev", { "lanyard/access/prod": "edit:web" });
  await world.createRole("api", { "lanyard/pod/env=live": "web/api" });
  await world.drain();
  expect(await world.answers()).toContain("dev edit:web: pending ClusterNotFound");

  await world.startCluster("prod", "API", { env: "live" });
  expect(await world.writesDuring(() => world.drain())).toEqual([]);
  expect((await world.status()).clusters).toMatchObject([{ name: "prod", status: "CREATING" }]);

  await world.settle();
  const { cluster } = await world.eks.describeCluster({ name: "prod" });
  expect(await world.providers()).toEqual([
    `arn:aws:iam::111122223333:oidc-provider/${cluster.identity.oidc.issuer.replace("https://", "")}`,
  ]);
  expect((await world.eks.listAddons({ clusterName: "prod" })).addons).toEqual(["eks-pod-identity-agent"]);
  expect(world.levelOf("prod", "auditor")).toBe("view");
  expect(world.levelOf("prod", "dev", "web")).toBe("edit");
  expect(world.levelOf("prod", "dev")).toBeUndefined();
  expect(world.roleOfPod("prod", "web/api")).toBe(world.roleArn("api"));
  expect(await world.answers()).toEqual([
    "api web/api: granted InPlace",
    "auditor view: granted InPlace",
    "dev edit:web: granted InPlace",
  ]);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
});

test("a cluster is made ready within minutes when only the event of its creation arrives", async () => {
  const world = await aWorld(READY);
  world.sandbox.buses.tamper = (event) => (event.detail.eventName === "CreateCluster" ? [event] : []);
  await world.startCluster("prod");
  await world.advance(MINUTE);
  expect(await world.providers()).toHaveLength(1);
});

test("the sweep finds a cluster of which no event told", async () => {
  const world = await aWorld(READY);
  world.loseEvents();
  await world.startCluster("prod");
  await world.advance(MINUTE);
  expect(await world.providers()).toEqual([]);
  await world.sweep();
  expect(await world.providers()).toHaveLength(1);
});

test("deleting a cluster takes its provider, trust statements and state, and leaves another's", async () => {
  const world = await aWorld(READY);
  const gone = await world.createCluster("gone");
  await world.createCluster("kept");
  await world.createRole("api", { "lanyard/pod/gone": "web/api", "lanyard/pod/kept": "web/api" });
  await world.settle();
  expect(JSON.stringify(await world.trustOf("api"))).toContain(gone);

  await world.eks.deleteCluster({ name: "gone" });
  await world.advance(2 * SECOND);
  await world.settle();

  const issuer = world.cluster("kept").shown.identity.oidc.issuer.replace("https://", "");
  expect(await world.providers()).toEqual([expect.stringContaining(issuer)]);
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain(gone);
  expect(world.roleOfPod("kept", "web/api")).toBe(world.roleArn("api"));
  expect((await world.status()).clusters).toMatchObject([{ name: "kept" }]);
  // History and tombstones stay until their TTL.
  expect(await keptAbout(world, gone)).toEqual([]);
  expect(world.events("Cluster Deleted")).toMatchObject([{ detail: { cluster: gone } }]);
});
