import { expect, test } from "vitest";
import { policyDocument } from "../../support/iam.ts";
import {
  applyServiceAccount,
  aWorldWithProd,
  EC2,
  irsaTrust,
  READY,
  ROLE_ANNOTATION,
  serviceAccount,
  startPod,
} from "../../support/workloads.ts";
import { everyCluster, HOUR, MINUTE } from "../../support/world.ts";

const PLAN = "migrate pod-identity prod";
const APPLY = `${PLAN} --apply`;

const steps = async (world, command) =>
  (await world.json(command)).moves.map(({ workload, step }) => `${workload} ${step}`).sort();

async function tagsOf(world, RoleName) {
  const { Role } = await world.iam.getRole({ RoleName });
  return Object.fromEntries((Role.Tags ?? []).map(({ Key, Value }) => [Key, Value]));
}

test("IRSA trust goes only once no running pod depends on it", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.settle();
  startPod(world, "web/api", "api-1");
  const trustsIrsa = async () => JSON.stringify(await world.trustOf("api")).includes("WebIdentity");

  expect((await world.cli(PLAN)).stdout).toMatch(/web\/api.*add-pod-identity.*Add --apply/s);
  expect(await tagsOf(world, "api")).toEqual({ "lanyard/irsa/prod": "web/api" });
  expect(await steps(world, APPLY)).toEqual(["web/api add-pod-identity"]);
  expect(await steps(world, APPLY)).toEqual(["web/api wait"]);
  await world.settle();
  expect((await world.json(APPLY)).moves).toMatchObject([
    { step: "restart-pods", message: expect.stringContaining("api-1") },
  ]);

  // Its manifest sets the variable itself, and the SDKs prefer that to the agent.
  startPod(world, "web/api", "api-1", { env: [{ name: "AWS_ROLE_ARN", value: role }] });
  expect(await steps(world, APPLY)).toEqual(["web/api restart-pods"]);
  const token = { projected: { sources: [{ serviceAccountToken: { audience: "sts.amazonaws.com" } }] } };
  startPod(world, "web/api", "api-1", { spec: { volumes: [token] } });
  expect(await steps(world, APPLY)).toEqual(["web/api restart-pods"]);
  await world.settle();
  expect(await trustsIrsa()).toBe(true);

  startPod(world, "web/api", "api-1");
  expect(await steps(world, APPLY)).toEqual(["web/api remove-irsa"]);
  expect(await steps(world, APPLY)).toEqual(["web/api wait"]);
  await world.settle();
  expect([await trustsIrsa(), world.roleOfPod("prod", "web/api")]).toEqual([false, role]);
  expect([serviceAccount(world, "web/api").metadata.annotations, await world.findings()]).toEqual([{}, []]);
  expect((await world.cli(PLAN)).stdout).toBe("No service account uses IRSA.\n");
});

test("a service account that no pod runs as keeps IRSA until someone runs the command given", async () => {
  const world = await aWorldWithProd();
  await world.createRole("store", { "lanyard/irsa/prod": "web/store", "lanyard/pod/prod": "web/store" });
  await world.drain();
  const [{ step, message }] = (await world.json(APPLY)).moves;
  expect([step, await tagsOf(world, "store")]).toMatchObject(["left", { "lanyard/irsa/prod": "web/store" }]);

  expect(await world.cli(message.split("run: lanyard ")[1])).toMatchObject({ code: 0, stderr: "" });
  expect(await tagsOf(world, "store")).toEqual({ "lanyard/pod/prod": "web/store" });
});

test("an annotation that the role does not trust earns no association", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("admin", {}, policyDocument(EC2, irsaTrust(world, "web/trusted")));
  for (const name of ["trusted", "stray"]) applyServiceAccount(world, `web/${name}`, { [ROLE_ANNOTATION]: role });
  applyServiceAccount(world, "web/typo", { [ROLE_ANNOTATION]: "not an ARN" });
  expect(await steps(world, APPLY)).toEqual(["web/stray left", "web/trusted add-pod-identity", "web/typo left"]);
  await world.settle();
  expect([world.roleOfPod("prod", "web/trusted"), world.roleOfPod("prod", "web/stray")]).toEqual([role, undefined]);

  // Someone else made its IRSA, so that is theirs to remove.
  expect(await steps(world, APPLY)).toContain("web/trusted left");
});

test("a grant keeps its end, and more workloads than one tag holds get more tags", async () => {
  const world = await aWorldWithProd();
  const [a, b, c] = ["a", "b", "c"].map((letter) => `web/${letter.repeat(100)}`);
  const brief = `web/z until=${world.in(HOUR)}`;
  const tags = { "lanyard/irsa/prod": `${a} ${b}`, "lanyard/irsa.2/prod": c, "lanyard/irsa.brief/prod": brief };
  await world.createRole("api", tags);
  await world.settle();
  await world.cli(APPLY);
  await world.settle();
  for (const [index, workload] of [a, b, c, "web/z"].entries()) startPod(world, workload, `pod-${index}`);
  await world.cli(APPLY);

  const after = await tagsOf(world, "api");
  expect(Object.keys(after).every((key) => key.startsWith("lanyard/pod.migrated"))).toBe(true);
  const words = Object.values(after).flatMap((value) => (value.includes("until=") ? [] : value.split(" ")));
  expect(words.sort()).toEqual([a, b, c]);
  const { requests } = await world.status();
  const ends = requests.filter(({ word }) => word === "web/z").map(({ until }) => until);
  expect([ends.length, new Set(ends).size, ends[0]]).toEqual([2, 1, expect.any(String)]);
});

test("IRSA does not give way to a Pod Identity grant that ends sooner", async () => {
  const world = await aWorldWithProd();
  const trial = `web/api until=${world.in(MINUTE)}`;
  const role = await world.createRole("api", { "lanyard/irsa/prod": "web/api", "lanyard/pod/prod": trial });
  await world.drain();
  startPod(world, "web/api", "api-1");
  expect(await steps(world, APPLY)).toEqual(["web/api add-pod-identity"]);
  expect(await steps(world, APPLY)).toEqual(["web/api remove-irsa"]);
  await world.advance(MINUTE);
  expect(world.roleOfPod("prod", "web/api")).toBe(role);
});

test("what cannot move is left, with the reason", async () => {
  const world = await aWorldWithProd({
    ...READY,
    allow: [
      {
        principals: ["role/*"],
        clusters: { name: "*" },
        irsa: ["*/*"],
        pod: ["web/fargate", "web/windows", "web/cron", "web/shared"],
      },
    ],
    grants: [{ principal: "role/api", clusters: { name: "*" }, irsa: ["web/file"] }],
  });
  await world.eks.tagResource({ resourceArn: world.clusterArn("prod"), tags: { env: "live" } });
  await world.createRole("api", {
    "lanyard/irsa/prod": "web/fargate web/windows web/cron web/denied",
    "lanyard/irsa/env=live": "web/shared",
  });
  await world.settle();
  startPod(world, "web/fargate", "fargate-1", { labels: { "eks.amazonaws.com/fargate-profile": "all" } });
  startPod(world, "web/windows", "windows-1", { spec: { nodeSelector: { "kubernetes.io/os": "windows" } } });
  for (const name of ["denied", "shared"]) startPod(world, `web/${name}`, name);
  const [clusterName, nodeRole] = ["prod", await world.createRole("nodes")];
  const amiType = "WINDOWS_CORE_2022_x86_64";
  await world.eks.createNodegroup({ clusterName, nodegroupName: "windows", nodeRole, amiType, subnets: ["subnet-1"] });
  await world.cli(APPLY);
  await world.settle();
  startPod(world, "web/shared", "shared");

  const { moves } = await world.json(APPLY);
  expect(Object.fromEntries(moves.map(({ workload, step, message }) => [workload, `${step}: ${message}`]))).toEqual({
    "web/cron": expect.stringMatching(/^left: No pod shows where it runs/),
    "web/denied": expect.stringMatching(/^left: No allow rule/),
    "web/fargate": expect.stringMatching(/^left: .*Fargate/),
    "web/file": expect.stringMatching(/^left: .*lanyard\.yaml/),
    "web/shared": expect.stringMatching(/^left: .*lanyard\/irsa\/env=live/),
    "web/windows": expect.stringMatching(/^left: .*not work on Windows/),
  });
  const { message } = moves.find(({ workload }) => workload === "web/cron");
  expect(await world.cli(message.split("run: lanyard ")[1])).toMatchObject({ code: 0, stderr: "" });
});

test("nothing moves without an agent that is really there, or with a cluster that cannot be read", async () => {
  const world = await aWorldWithProd(everyCluster({ oidc: true, createServiceAccounts: true }));
  await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.settle();
  const mend = world.sandbox.fail("CreateAddon");
  await world.deploy(READY);
  expect((await world.json(APPLY)).moves).toMatchObject([{ step: "left", message: expect.stringContaining("agent") }]);

  mend();
  await world.settle();
  world.cluster("prod").addons.get("eks-pod-identity-agent").status = "CREATE_FAILED";
  expect(await steps(world, APPLY)).toEqual(["web/api left"]);
  await world.sweep();
  expect(await world.findings()).toMatchObject([{ reason: "NoPodIdentityAgent" }]);

  world.cluster("prod").reachable = false;
  expect(await world.cli(APPLY)).toMatchObject({ code: 1, stderr: expect.stringContaining("could not be read") });
});

test("a role whose chain session tags would break is left, and what cannot be seen is warned of", async () => {
  const world = await aWorldWithProd();
  const AWS = await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.createRole("sync", { "lanyard/irsa/prod": "web/sync" });
  const trusting = (Action) => policyDocument({ Effect: "Allow", Principal: { AWS }, Action });
  const ledger = await world.createRole("ledger", {}, trusting("sts:AssumeRole"));
  const Resource = "arn:aws:iam::444455556666:role/dns";
  const permit = (Action) =>
    world.iam.putRolePolicy({
      RoleName: "sync",
      PolicyName: "chain",
      PolicyDocument: JSON.stringify(policyDocument({ Effect: "Allow", Action, Resource })),
    });
  await permit("sts:AssumeRole");
  await world.settle();
  expect((await world.json(APPLY)).moves).toMatchObject(
    [ledger, Resource].map((target) => ({ step: "left", message: expect.stringContaining(target) })),
  );

  const both = ["sts:AssumeRole", "sts:TagSession"];
  await permit(both);
  await world.iam.updateAssumeRolePolicy({ RoleName: "ledger", PolicyDocument: JSON.stringify(trusting(both)) });
  expect(await steps(world, PLAN)).toEqual(["web/api add-pod-identity", "web/sync add-pod-identity"]);
  expect((await world.cli(PLAN)).stderr).toMatch(/SDK.*sts:TagSession/s);
});
