import { expect, test } from "vitest";
import { policyDocument } from "../../support/iam.ts";
import { reasonsFound } from "../../support/status.ts";
import {
  ANY_POD,
  applyServiceAccount,
  associate,
  aWorldWithProd,
  EC2,
  ROLE_ANNOTATION,
  serviceAccount,
  startPod,
} from "../../support/workloads.ts";
import { everyCluster } from "../../support/world.ts";

const TAG = "lanyard/irsa/prod";
const annotationsOf = (world, workload) => serviceAccount(world, workload)?.metadata.annotations;

test("on removal only Lanyard's annotation goes, or a service account that is Lanyard's alone", async () => {
  const world = await aWorldWithProd();
  const chart = { [ROLE_ANNOTATION]: world.roleArn("api") };
  applyServiceAccount(world, "web/theirs", { team: "web" });
  applyServiceAccount(world, "web/chart", chart);
  const workloads = ["web/made", "web/theirs", "web/chart", "web/built-on", "web/hardened"];
  const role = await world.createRole("api", { [TAG]: workloads.join(" ") }, policyDocument(EC2));
  await world.drain();
  expect(workloads.map((workload) => world.roleOfPod("prod", workload))).toEqual(workloads.map(() => role));
  const hardened = { ...serviceAccount(world, "web/hardened"), automountServiceAccountToken: false };
  world.cluster("prod").objects.put("serviceaccounts", hardened);
  applyServiceAccount(world, "web/built-on", { team: "web" });
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  await world.untagRole("api", TAG);
  await world.drain();
  expect(workloads.map((workload) => annotationsOf(world, workload))).toEqual([
    undefined,
    { team: "web" },
    chart,
    { team: "web" },
    {},
  ]);
  expect([await world.trustOf("api"), await world.answers()]).toEqual([policyDocument(EC2), []]);
});

test("an annotation that now names someone else's role survives the removal", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { [TAG]: "web/api" }, policyDocument(EC2));
  await world.settle();
  const theirs = { [ROLE_ANNOTATION]: world.roleArn("successor") };
  applyServiceAccount(world, "web/api", theirs);
  await world.untagRole("api", TAG);
  await world.drain();
  expect([annotationsOf(world, "web/api"), await world.trustOf("api")]).toEqual([theirs, policyDocument(EC2)]);
});

test("the service account stays when its role moves to Pod Identity in one step", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { [TAG]: "web/api" });
  await world.settle();
  const { uid } = serviceAccount(world, "web/api").metadata;
  await world.untagRole("api", TAG);
  await world.tagRole("api", { "lanyard/pod/prod": "web/api" });
  await world.drain();
  expect(serviceAccount(world, "web/api").metadata).toMatchObject({ uid });
  expect([annotationsOf(world, "web/api"), world.roleOfPod("prod", "web/api")]).toEqual([{}, role]);
});

test("granted is said only once a pod would work", async () => {
  const world = await aWorldWithProd(everyCluster({ oidc: true }));
  const role = await world.createRole("api", { [TAG]: "web/api" });
  const after = async (change) => {
    change();
    await world.sweep();
    return [...(await world.answers()), world.roleOfPod("prod", "web/api")];
  };
  const audience = (value) => () => applyServiceAccount(world, "web/api", { "eks.amazonaws.com/audience": value });
  const { objects } = world.cluster("prod");

  expect(await after(audience("vault"))).toEqual(["api web/api: pending WrongAudience", undefined]);
  expect(await after(audience("sts.amazonaws.com"))).toEqual(["api web/api: granted InPlace", role]);
  const deleted = await after(() => objects.delete("serviceaccounts", "web", "api"));
  expect(deleted).toEqual(["api web/api: pending ServiceAccountMissing", undefined]);
});

test("a missing namespace is waited for, and never made", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { [TAG]: "later/api" });
  await world.drain();
  expect(await world.answers()).toEqual(["api later/api: pending NamespaceMissing"]);
  world.addNamespaces("prod", "later");
  await world.settle();
  expect(world.roleOfPod("prod", "later/api")).toBe(role);
});

test("an annotation for another role is a conflict, and the asking role gets no trust", async () => {
  const world = await aWorldWithProd();
  applyServiceAccount(world, "web/api", { [ROLE_ANNOTATION]: world.roleArn("theirs") });
  await world.createRole("api", { [TAG]: "web/api" });
  expect(await world.writesDuring(() => world.settle())).toEqual([]);
  expect(await world.answers()).toEqual(["api web/api: conflict NotOwned"]);
});

test("someone's association stops a new IRSA grant, and takes no trust from pods that run on an old one", async () => {
  const world = await aWorldWithProd();
  const theirs = await world.createRole("theirs", {}, policyDocument(ANY_POD));
  await world.createRole("old", { [TAG]: "web/old" });
  await world.settle();
  await associate(world, "web/old", theirs);
  await associate(world, "web/new", theirs);
  await world.createRole("new", { [TAG]: "web/new" });
  expect(await world.writesDuring(() => world.settle())).toEqual([]);
  expect(await world.answers()).toEqual([
    "new web/new: conflict PodIdentityWins",
    "old web/old: conflict PodIdentityWins",
  ]);
});

test("trust is withdrawn at once while the Kubernetes API is away, and the annotation when it is back", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { [TAG]: "web/gone web/kept" });
  await world.settle();
  world.cluster("prod").reachable = false;
  await world.tagRole("api", { [TAG]: "web/kept web/new" });
  await world.drain();
  expect(JSON.stringify(await world.trustOf("api")).match(/web:\w+/g)).toEqual(["web:kept"]);
  expect(await world.answers()).toEqual([
    "api web/gone: granted RemovalPending",
    "api web/kept: granted InPlace",
    "api web/new: pending KubernetesUnreachable",
  ]);

  world.cluster("prod").reachable = true;
  await world.settle();
  expect(serviceAccount(world, "web/gone")).toBeUndefined();
  expect(await world.answers()).toEqual(["api web/kept: granted InPlace", "api web/new: granted InPlace"]);
});

test("a new role of the same name inherits neither the annotation nor a copy of the trust", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { [TAG]: "web/api" }, policyDocument(EC2));
  await world.settle();
  const copied = await world.trustOf("api");
  await world.iam.deleteRole({ RoleName: "api" });
  await world.createRole("api", {}, copied);
  await world.settle();
  expect([serviceAccount(world, "web/api"), await world.trustOf("api")]).toEqual([undefined, policyDocument(EC2)]);
});

test("both mechanisms are reported, and so are pods left on an association that has gone", async () => {
  const world = await aWorldWithProd();
  await world.createRole("api", { [TAG]: "web/api", "lanyard/pod/prod": "web/api" });
  await world.advance(120_000);
  startPod(world, "web/api", "api-1");
  expect(await world.findings()).toMatchObject([{ reason: "BothMechanisms", resource: "web/api" }]);

  await world.untagRole("api", "lanyard/pod/prod");
  await world.settle();
  expect(await reasonsFound(world)).toEqual(["PodsNeedRestart"]);
});
