import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { policyDocument } from "../../support/iam.ts";
import { reasonsFound } from "../../support/status.ts";
import { ANY_POD, associate, associationOf, aWorldWithProd, EC2, READY, startPod } from "../../support/workloads.ts";
import { aWorld, everyCluster, SECOND } from "../../support/world.ts";

// https://github.com/hashicorp/terraform-provider-aws/issues/34711
test("a role that EKS does not see yet is pending, and then granted with no one's help", async () => {
  const world = await aWorldWithProd();
  const message = "Role provided in the request does not exist.";
  const refusal = { code: "InvalidParameterException", status: 400, message, times: 2 };
  world.sandbox.fail("CreatePodIdentityAssociation", refusal);
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.drain();
  expect(await world.answers()).toEqual(["api web/api: pending Propagating"]);

  await world.advance(10 * SECOND);
  expect(await world.answers()).toEqual(["api web/api: granted InPlace"]);
  expect([world.roleOfPod("prod", "web/api"), world.backend.queue("dead").messages.size]).toEqual([role, 0]);
});

test("grants and revocations finish while IAM's reads lag behind its writes", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", {}, policyDocument(EC2));
  world.sandbox.iam().lag = 8 * SECOND;
  for (const value of ["web/a", "web/a web/b", "web/b web/c"]) {
    await world.tagRole("api", { "lanyard/pod/prod": value });
    await world.advance(9 * SECOND);
  }
  await world.advance(120 * SECOND);
  // A stale read is not taken for drift.
  expect(world.sandbox.calls.filter(({ action }) => action === "UpdateAssumeRolePolicy")).toHaveLength(3);
  expect(["web/a", "web/b", "web/c"].map((name) => world.roleOfPod("prod", name))).toEqual([undefined, role, role]);
  expect(JSON.stringify(await world.trustOf("api"))).toContain('service-account":["b","c"]');
  expect(await world.findings()).toEqual([]);
});

// https://github.com/eksctl-io/eksctl/issues/8484
test("workloads whose names contain one another get roles of their own, and change alone", async () => {
  const world = await aWorldWithProd();
  const long = "n".repeat(63);
  const workloads = ["cart/api", "old-cart/api", "old/cart-api", `${long}/api1`, `${long}/api2`];
  const names = [];
  for (const workload of workloads) {
    const { stdout } = await world.cli(`trust prod ${workload} --format cloudformation`);
    names.push(/RoleName: (\S+)/.exec(stdout)[1]);
    await world.createRole(names.at(-1), { "lanyard/pod/prod": workload });
  }
  await world.settle();

  await world.untagRole(names[0], "lanyard/pod/prod");
  const calls = await world.callsDuring(() => world.settle());
  const changed = calls.filter(({ write, service }) => write && ["iam", "eks"].includes(service));
  expect(changed).toMatchObject([{ action: "DeletePodIdentityAssociation" }, { input: { RoleName: names[0] } }]);
  expect(workloads.map((workload) => world.roleOfPod("prod", workload))).toEqual([
    undefined,
    ...names.slice(1).map((name) => world.roleArn(name)),
  ]);
});

test("a target role and a session policy are set and cleared in place, and the trust follows", async () => {
  const grant = { principal: "role/api", clusters: { name: "*" }, pod: ["web/api"] };
  const granting = (options) => ({ ...READY, grants: [{ ...grant, ...options }] });
  const world = await aWorldWithProd(granting({}));
  const role = await world.createRole("api", {}, policyDocument(EC2));
  await world.settle();
  const { associationId } = associationOf(world, "web/api");
  const tagged = await world.trustOf("api");

  const targetRole = `arn:aws:iam::${MEMBER}:role/reader`;
  const sessionPolicy = policyDocument({ Effect: "Allow", Action: ["s3:GetObject"], Resource: ["*"] });
  await world.deploy(granting({ targetRole, sessionPolicy }));
  const narrowed = associationOf(world, "web/api");
  expect(narrowed).toMatchObject({ associationId, targetRoleArn: targetRole, disableSessionTags: true });
  expect(JSON.parse(narrowed.policy)).toEqual(sessionPolicy);
  expect((await world.trustOf("api")).Statement[1].Condition).toEqual({
    ArnEquals: { "aws:SourceArn": world.clusterArn("prod") },
  });
  expect([world.roleOfPod("prod", "web/api"), await reasonsFound(world)]).toEqual([role, ["TrustLimitedToCluster"]]);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);

  await world.deploy(granting({}));
  const cleared = { associationId, targetRoleArn: undefined, policy: undefined, disableSessionTags: false };
  expect(associationOf(world, "web/api")).toMatchObject(cleared);
  expect([await world.trustOf("api"), await reasonsFound(world)]).toEqual([tagged, []]);
});

test("a target role ends with its grant, even in observe mode and beside a tag that stays", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  const targetRole = `arn:aws:iam::${MEMBER}:role/reader`;
  const until = world.in(60 * SECOND);
  const grants = [{ principal: "role/api", clusters: { name: "*" }, pod: ["web/api"], targetRole, until }];
  await world.deploy({ ...READY, grants });
  await world.deploy({ ...everyCluster({ mode: "observe" }), grants });
  expect(associationOf(world, "web/api").targetRoleArn).toBe(targetRole);
  await world.advance(60 * SECOND);
  expect(associationOf(world, "web/api")).toMatchObject({ roleArn: role, targetRoleArn: undefined });
});

test("an association that is pointed at another role is put back in place", async () => {
  const world = await aWorldWithProd();
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  const roleArn = await world.createRole("other", {}, policyDocument(ANY_POD));
  await world.settle();
  const { associationId } = associationOf(world, "web/api");
  await world.eks.updatePodIdentityAssociation({ clusterName: "prod", associationId, roleArn });
  await world.drain();
  expect(associationOf(world, "web/api")).toMatchObject({ associationId, roleArn: role });
});

test("associations of add-ons and of other people are left alone, and the asking role gets no trust", async () => {
  const world = await aWorldWithProd();
  const theirs = await world.createRole("theirs", {}, policyDocument(ANY_POD));
  await world.eks.createAddon({
    clusterName: "prod",
    addonName: "vpc-cni",
    podIdentityAssociations: [{ serviceAccount: "aws-node", roleArn: theirs }],
  });
  const { association } = await associate(world, "web/api", theirs);
  const role = await world.createRole("api", { "lanyard/pod/prod": "kube-system/aws-node web/api" });
  expect(await world.writesDuring(() => world.settle())).toEqual([]);
  expect(await world.answers()).toEqual([
    "api kube-system/aws-node: conflict OwnedByAddon",
    "api web/api: conflict NotOwned",
  ]);

  await world.eks.deletePodIdentityAssociation(association);
  await world.settle();
  expect(world.roleOfPod("prod", "web/api")).toBe(role);
  await world.untagRole("api", "lanyard/pod/prod");
  await world.settle();
  expect(world.roleOfPod("prod", "kube-system/aws-node")).toBe(theirs);
});

test.each([
  ["pod", "pod"],
  ["irsa", "irsa"],
  ["irsa", "pod"],
  ["pod", "irsa"],
])("a role that has a service account by %s keeps it when another asks by %s", async (first, second) => {
  const world = await aWorldWithProd();
  const incumbent = await world.createRole("old", { [`lanyard/${first}/prod`]: "web/api" });
  await world.settle();
  const rival = await world.createRole("new", { [`lanyard/${second}/prod`]: "web/api" });
  expect(await world.writesDuring(() => world.settle())).toEqual([]);
  expect(await world.answers()).toEqual(["new web/api: conflict Incumbent", "old web/api: granted InPlace"]);
  expect(world.roleOfPod("prod", "web/api")).toBe(incumbent);

  await world.untagRole("old", `lanyard/${first}/prod`);
  await world.drain();
  expect([world.roleOfPod("prod", "web/api"), await world.answers()]).toEqual([
    rival,
    ["new web/api: granted InPlace"],
  ]);
});

test("Auto Mode gets no agent and no finding about it", async () => {
  const world = await aWorld(READY);
  await world.eks.createCluster({
    ...{ name: "prod", roleArn: world.roleArn("eks"), resourcesVpcConfig: {} },
    ...{ accessConfig: { authenticationMode: "API" }, computeConfig: { enabled: true } },
  });
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  expect([world.cluster("prod").addons.size, await world.findings()]).toEqual([0, []]);
  expect(world.roleOfPod("prod", "web/api")).toBe(role);
});

test("a cluster where no pod could use an association gets a finding until one could", async () => {
  const world = await aWorldWithProd(everyCluster({}));
  const [clusterName, nodeRole] = ["prod", await world.createRole("nodes")];
  const podExecutionRoleArn = await world.createRole("fargate");
  await world.eks.createFargateProfile({ clusterName, fargateProfileName: "all", podExecutionRoleArn });
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  expect(await reasonsFound(world)).toEqual(["FargateOnly"]);

  await world.eks.createNodegroup({ clusterName, nodegroupName: "main", nodeRole, subnets: ["subnet-1"] });
  await world.sweep();
  expect(await reasonsFound(world)).toEqual(["NoPodIdentityAgent"]);

  const labels = { "app.kubernetes.io/name": "eks-pod-identity-agent" };
  startPod(world, "kube-system/default", "agent-from-helm", { labels });
  await world.sweep();
  expect(await reasonsFound(world)).toEqual([]);
});

test("the agent stays while an association needs it", async () => {
  const world = await aWorldWithProd(everyCluster({ podIdentityAgent: true }));
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  await world.deploy(everyCluster({}));
  expect([world.cluster("prod").addons.size, await reasonsFound(world)]).toEqual([1, ["StillInUse"]]);

  await world.untagRole("api", "lanyard/pod/prod");
  await world.settle();
  expect([world.cluster("prod").addons.size, await reasonsFound(world)]).toEqual([0, []]);
});

test("pods that predate the grant are named until they are restarted", async () => {
  const world = await aWorldWithProd();
  startPod(world, "web/api", "api-1");
  startPod(world, "web/api", "api-done", { phase: "Succeeded" });
  startPod(world, "web/other", "other-1");
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.drain();
  startPod(world, "web/api", "api-2");
  expect(await world.findings()).toMatchObject([
    {
      reason: "PodsNeedRestart",
      resource: "web/api",
      message: expect.stringMatching(/grant: api-1\. .* delete pod api-1$/),
    },
  ]);

  startPod(world, "web/api", "api-1");
  await world.sweep();
  expect(await world.findings()).toEqual([]);
});

test("a pod that starts before a new association has reached the webhook is named too", async () => {
  const world = await aWorldWithProd();
  startPod(world, "web/api", "api-1");
  const { objects } = world.cluster("prod");
  const withoutCredentials = objects.get("pods", "web", "api-1");
  objects.delete("pods", "web", "api-1");
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.drain();

  objects.put("pods", withoutCredentials);
  await world.settle();
  expect(await reasonsFound(world)).toEqual(["PodsNeedRestart"]);
});

test("Pod Identity needs no route to the Kubernetes API", async () => {
  const world = await aWorldWithProd(everyCluster({ podIdentityAgent: true }));
  world.cluster("prod").reachable = false;
  const role = await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.drain();
  expect([world.roleOfPod("prod", "web/api"), await world.answers()]).toEqual([role, ["api web/api: granted InPlace"]]);
});
