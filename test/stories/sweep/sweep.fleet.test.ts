import { expect, test } from "vitest";
import { aWorld, everyCluster } from "../../support/world.ts";

/** Four grants, each deleted or widened by hand with every event lost. */
async function tamperedWith(mode) {
  const world = await aWorld();
  await world.createCluster("new");
  await world.createCluster("old", { mode: "CONFIG_MAP" });
  await world.createRole("deleted", { "lanyard/access/new": "view", "lanyard/pod/new": "web/api" });
  await world.createRole("widened", { "lanyard/access/new": "view", "lanyard/access/old": "view" });
  await world.settle();
  await world.deploy(everyCluster({ mode }));

  world.loseEvents();
  const clusterName = "new";
  await world.eks.deleteAccessEntry({ clusterName, principalArn: world.roleArn("deleted") });
  const [{ associationId }] = (await world.eks.listPodIdentityAssociations({ clusterName })).associations;
  await world.eks.deletePodIdentityAssociation({ clusterName, associationId });
  await world.eks.associateAccessPolicy({
    clusterName,
    principalArn: world.roleArn("widened"),
    policyArn: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
    accessScope: { type: "cluster" },
  });
  world.editAwsAuth("old", { mapRoles: world.awsAuth("old").mapRoles.replace(/lanyard:\S*view/, "system:masters") });

  const state = () => [
    world.levelOf("new", "deleted"),
    world.roleOfPod("new", "web/api"),
    world.levelOf("new", "widened"),
    world.levelOf("old", "widened"),
  ];
  expect(state()).toEqual([undefined, undefined, "cluster-admin", "cluster-admin"]);
  return { world, state };
}

test("in enforce mode the sweep repairs what was deleted or widened, and then is quiet", async () => {
  const { world, state } = await tamperedWith("enforce");
  await world.sweep();
  expect(state()).toEqual(["view", world.roleArn("deleted"), "view", "view"]);
  expect(world.events("Drift Repaired")).toHaveLength(4);
  expect(world.metric("DriftRepaired")).toHaveLength(4);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
});

test("in observe mode the sweep reports it and writes nothing", async () => {
  const { world } = await tamperedWith("observe");
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  const drift = (await world.findings()).filter(({ reason }) => reason === "Drift");
  expect(drift).toHaveLength(4);
  expect(world.events("Finding Raised").filter(({ detail }) => detail.reason === "Drift")).toHaveLength(4);
});
