import { AutoScaling } from "@aws-sdk/client-auto-scaling";
import { EC2 } from "@aws-sdk/client-ec2";
import { SSM } from "@aws-sdk/client-ssm";
import { describe, expect, test } from "vitest";
import {
  ACCESS,
  addEntry,
  DUAL,
  entryOf,
  identity,
  isNode,
  mapped,
  moveTo,
  NODE,
  nodeRow,
  row,
  setRows,
} from "../../support/access.ts";
import { enforcing, namesIn } from "../../support/declared.ts";
import { findingsOf, messageFor, reasonsFound } from "../../support/status.ts";
import { aWorld, everyCluster, MINUTE } from "../../support/world.ts";

const Tags = [{ Key: "kubernetes.io/cluster/prod", Value: "owned" }];
const AUTO_POOL = { Key: "eks:kubernetes-node-pool-name", Value: "general-purpose" };
const NODES = ["system:bootstrappers", "system:nodes"];

/** A role in an instance profile of another name. */
async function profileFor(world, path, tags = {}) {
  const [RoleName] = path.split("/").reverse();
  const InstanceProfileName = `profile-of-${RoleName}`;
  await world.createRole(path, tags);
  await world.iam.createInstanceProfile({ InstanceProfileName });
  await world.iam.addRoleToInstanceProfile({ InstanceProfileName, RoleName });
  return { Name: InstanceProfileName };
}

/** Gives the function that terminates it. */
async function launch(world, IamInstanceProfile, { ImageId = "ami-linux", tags = Tags } = {}) {
  const ec2 = new EC2(world.sandbox.clientConfig());
  const TagSpecifications = [{ ResourceType: "instance", Tags: tags }];
  const { Instances } = await ec2.runInstances({
    IamInstanceProfile,
    ImageId,
    TagSpecifications,
    MinCount: 1,
    MaxCount: 1,
  });
  return () => ec2.terminateInstances({ InstanceIds: [Instances[0].InstanceId] });
}

async function everyType(mode) {
  const world = await aWorld();
  await world.createCluster("prod", { mode });
  const types = ["linux", "windows", "fargate", "hybrid", "auto"];
  for (const type of types) await world.createRole(`nodes/${type}`, { [NODE]: type });
  await world.createRole("both", { [NODE]: "linux windows", [ACCESS]: "view" });
  await world.drain();
  return { world, types };
}

test("each type of node gets its type of entry", async () => {
  const { world, types } = await everyType("API");
  const entries = await Promise.all(types.map((type) => entryOf(world, world.roleArn(`nodes/${type}`))));
  expect(entries.map(({ type }) => type)).toEqual(["EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX", "EC2"]);
  expect(entries.at(-1).policies).toEqual({ AutoNode: "cluster" });
  expect((await entryOf(world, world.roleArn("both"))).type).toBe("EC2_WINDOWS");
  expect((await world.answers()).filter((answer) => !answer.endsWith("InPlace"))).toEqual([
    "both view: conflict MixedIdentity",
  ]);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
});

test("each type of node gets its row, but for Auto Mode", async () => {
  const { world, types } = await everyType("CONFIG_MAP");
  expect(types.map((type) => identity(world, type))).toEqual([
    { username: "system:node:session.ec2.internal", groups: NODES },
    { username: "system:node:session.ec2.internal", groups: [...NODES, "eks:kube-proxy-windows"] },
    { username: "system:node:session", groups: [...NODES, "system:node-proxier"] },
    { username: "system:node:session", groups: NODES },
    undefined,
  ]);
  expect(await world.answers()).toContain("auto auto: invalid NeedsAccessEntries");
});

describe.each(["API", "CONFIG_MAP"])("in %s mode", (mode) => {
  test("managed nodes keep EKS's own mappings, and get them back when they are lost", async () => {
    // No rule is needed to grant them, but only a rule gives Lanyard the iam:PassRole that EC2 entries take.
    const allow = mode === "API" ? [{ principals: ["role/eks/*"], clusters: { name: "*" }, node: ["linux"] }] : [];
    const world = await aWorld({ ...everyCluster({ discoverNodes: true }), allow });
    await world.createCluster("prod", { mode });
    const roles = ["workers", "win", "pods"];
    const [workers, win, pods] = await Promise.all(roles.map((name) => world.createRole(`eks/${name}`)));
    const where = { clusterName: "prod", subnets: [] };
    await world.eks.createNodegroup({ ...where, nodegroupName: "a", nodeRole: workers });
    await world.eks.createNodegroup({
      ...where,
      nodegroupName: "b",
      nodeRole: win,
      amiType: "WINDOWS_CORE_2022_x86_64",
    });
    await world.eks.createFargateProfile({ ...where, fargateProfileName: "c", podExecutionRoleArn: pods });
    const before = roles.map((role) => identity(world, role));
    expect(await world.writesDuring(() => world.settle())).toEqual([]);

    if (mode === "CONFIG_MAP") setRows(world, world.ownRow());
    else for (const principalArn of [workers, win, pods]) await world.eks.deleteAccessEntry({ ...where, principalArn });
    await (mode === "API" ? world.drain() : world.sweep());
    expect(await world.answers()).toEqual([
      "pods fargate: granted InPlace",
      "win windows: granted InPlace",
      "workers linux: granted InPlace",
    ]);
    expect(roles.map((role) => identity(world, role))).toEqual(before);

    await world.eks.deleteFargateProfile({ clusterName: "prod", fargateProfileName: "c" });
    await world.drain();
    expect(roles.filter((role) => isNode(world, role))).toEqual(["workers", "win"]);
  });

  test("a mapping outlives its tag, and keeps its type, while nodes use it or may", async () => {
    const world = await aWorld();
    await world.createCluster("prod", { mode });
    const terminate = await launch(world, await profileFor(world, "pool", { [NODE]: "linux" }));
    await world.drain();
    const before = identity(world, "pool");

    await world.tagRole("pool", { [NODE]: "fargate" });
    await world.settle();
    expect(await world.answers()).toEqual(["pool fargate: conflict MixedIdentity", "pool linux: granted KeptForNodes"]);
    await world.untagRole("pool", NODE);
    await world.settle();
    await terminate();
    const mend = world.sandbox.fail("DescribeInstances");
    await world.sweep();
    expect(identity(world, "pool")).toEqual(before);

    mend();
    await world.sweep();
    expect([identity(world, "pool"), await world.answers()]).toEqual([undefined, []]);
  });
});

test("Auto Mode nodes outlast their tag's end, although EC2 hides them", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const tags = { [NODE]: `auto until=${world.in(30_000)}` };
  await launch(world, await profileFor(world, "busy", tags), { tags: [...Tags, AUTO_POOL] });
  await world.createRole("idle", tags);
  await world.settle();
  expect(await world.answers()).toEqual(["busy auto: granted KeptForNodes", "idle auto: expired Expired"]);
  expect(["busy", "idle"].filter((role) => isNode(world, role))).toEqual(["busy"]);
});

test("Windows nodes keep their mapping when a managed Linux group shares their role", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  await launch(world, await profileFor(world, "pool", { [NODE]: "windows" }), { ImageId: "ami-windows" });
  await world.drain();
  const nodeRole = world.roleArn("pool");
  await world.eks.createNodegroup({ clusterName: "prod", nodegroupName: "a", nodeRole, subnets: [] });
  await world.tagRole("pool", { [NODE]: "linux" });
  await world.settle();
  expect(identity(world, "pool").groups).toContain("eks:kube-proxy-windows");
});

test("a node's entry that Lanyard may not make says which rule would let it", async () => {
  const world = await aWorld({ ...everyCluster({ discoverNodes: true }), allow: [] });
  await world.createCluster("prod");
  const nodeRole = await world.createRole("workers");
  await world.eks.createNodegroup({ clusterName: "prod", nodegroupName: "a", nodeRole, subnets: [] });
  await world.eks.deleteAccessEntry({ clusterName: "prod", principalArn: nodeRole });
  await world.drain();
  expect(await messageFor(world, "AccessDenied")).toMatch(/iam:PassRole.*allow rule with node/);
});

test("self-managed nodes are found by group, template, profile and instance, and need a rule", async () => {
  const world = await aWorld({
    ...everyCluster({ discoverNodes: true }),
    allow: [{ principals: ["role/nodes/*"], clusters: { name: "*" }, node: ["linux", "windows", "auto"] }],
  });
  const [ec2, scaling] = [new EC2(world.sandbox.clientConfig()), new AutoScaling(world.sandbox.clientConfig())];
  const template = async (LaunchTemplateName) => {
    const IamInstanceProfile = await profileFor(world, `nodes/${LaunchTemplateName}`);
    await ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData: { IamInstanceProfile } });
    return { LaunchTemplateName };
  };
  const group = (AutoScalingGroupName, fields) =>
    scaling.createAutoScalingGroup({ AutoScalingGroupName, MinSize: 0, MaxSize: 1, Tags, ...fields });

  await group("a", { LaunchTemplate: await template("plain") });
  const Overrides = [{ LaunchTemplateSpecification: await template("override") }];
  await group("b", {
    MixedInstancesPolicy: { LaunchTemplate: { LaunchTemplateSpecification: await template("mixed"), Overrides } },
  });
  const { Name } = await profileFor(world, "nodes/classic");
  await scaling.createLaunchConfiguration({ LaunchConfigurationName: "old", IamInstanceProfile: Name });
  await group("c", { LaunchConfigurationName: "old" });
  await group("d", { LaunchTemplate: { LaunchTemplateName: "deleted" } });
  await launch(world, await profileFor(world, "nodes/win"), { ImageId: "ami-windows" });
  await launch(world, await profileFor(world, "nodes/automatic"), { tags: [...Tags, AUTO_POOL] });
  await launch(world, await profileFor(world, "nodes/elsewhere"), { tags: [{ Key: "kubernetes.io/cluster/prod-2" }] });
  await launch(world, await profileFor(world, "intruder"));
  await world.createCluster("prod");

  expect(await world.answers()).toEqual([
    "automatic auto: granted InPlace",
    "classic linux: granted InPlace",
    "intruder linux: denied NodeRoleNotAllowed",
    "mixed linux: granted InPlace",
    "override linux: granted InPlace",
    "plain linux: granted InPlace",
    "win windows: granted InPlace",
  ]);
  expect(["plain", "elsewhere", "intruder"].filter((role) => isNode(world, role))).toEqual(["plain"]);
});

test("running nodes keep their entry when someone writes a row for their role, or the backend changes", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: DUAL });
  await launch(world, await profileFor(world, "busy", { [NODE]: "linux" }));
  await world.createRole("idle", { [NODE]: "linux" });
  await world.createRole("automatic", { [NODE]: "auto" });
  await world.createRole("theirs", { [NODE]: "linux" });
  await addEntry(world, await world.createRole("hidden", { [NODE]: "linux" }));
  setRows(world, nodeRow(world, "theirs"), nodeRow(world, "hidden"));
  await world.settle();
  // A standard entry overrides the row that would have let these nodes join.
  expect(await world.answers()).toContain("hidden linux: conflict ShadowedByEntry");
  await world.untagRole("hidden", NODE);
  const nodes = () => ["busy", "idle", "automatic", "theirs"].filter((role) => isNode(world, role));

  setRows(world, nodeRow(world, "theirs"), row(world, "busy", ["ops"]), row(world, "idle", ["ops"]));
  await world.sweep();
  expect(nodes()).toEqual(["busy", "automatic", "theirs"]);
  expect(await world.answers()).toEqual([
    "automatic auto: granted InPlace",
    "busy linux: conflict WouldShadowRow",
    "idle linux: conflict WouldShadowRow",
    "theirs linux: granted InPlace",
  ]);

  await world.deploy(everyCluster({ backend: "aws-auth" }));
  await world.settle();
  expect([nodes(), mapped(world)]).toEqual([
    ["busy", "automatic", "theirs"],
    ["theirs", "busy", "idle"],
  ]);

  // From here on rows count for nothing, and the nodes cannot wait for a sweep.
  await world.deploy({});
  await moveTo(world, "API");
  expect(nodes()).toEqual(["busy", "idle", "automatic", "theirs"]);
});

const REFUSED = { code: "AccessDeniedException", status: 403 };

const createCluster = (world, fields) =>
  world.eks.createCluster({
    ...{ name: "prod", roleArn: world.roleArn("eks"), resourcesVpcConfig: {} },
    ...{ accessConfig: { authenticationMode: "API" }, ...fields },
  });

test("in a region without Fargate, other nodes are found and their mappings end", async () => {
  const world = await aWorld(everyCluster({ discoverNodes: true }));
  world.sandbox.fail("ListFargateProfiles", REFUSED);
  await launch(world, await profileFor(world, "found"));
  await world.createCluster("prod");
  await world.createRole("untagged", { [NODE]: "linux" });
  await world.createRole("pods", { [NODE]: "fargate" });
  await world.drain();
  for (const role of ["untagged", "pods"]) await world.untagRole(role, NODE);
  await world.settle();
  expect(await world.answers()).toEqual(["found linux: granted InPlace", "pods fargate: granted KeptForNodes"]);
  expect(await world.findings()).toEqual([]);
});

test("a list that cannot be read keeps what it last showed, and puts off no expiry", async () => {
  const world = await aWorld(everyCluster({ discoverNodes: true }));
  await launch(world, await profileFor(world, "found"));
  await world.createCluster("prod");
  for (const role of ["timed", "untagged", "unread"])
    await world.createRole(role, { [NODE]: `linux until=${world.in(2 * MINUTE)}` });
  await world.settle();
  world.sandbox.fail("DescribeInstances");
  world.sandbox.fail(({ action, input }) => action === "GetRole" && input.RoleName === "unread");
  await world.untagRole("untagged", NODE);
  const nodeRole = await world.createRole("managed");
  await world.eks.createNodegroup({ clusterName: "prod", nodegroupName: "a", nodeRole, subnets: [] });
  await world.settle();
  const nodes = () => ["found", "timed", "untagged", "unread"].filter((role) => isNode(world, role));
  expect(nodes()).toHaveLength(4);
  expect(await world.answers()).toContain("managed linux: granted InPlace");
  expect(await findingsOf(world)).toContain("CallFailed node discovery: instances");

  await world.advance(MINUTE);
  expect(nodes()).toEqual(["found"]);
});

// https://github.com/aws/containers-roadmap/issues/755
test.each([
  ["CONFIG_MAP", 0],
  ["CONFIG_MAP", 7 * MINUTE],
  ["API", 7 * MINUTE],
])("in %s mode, a mapping that EKS takes away %i ms into a deletion is put back", async (mode, deletionTime) => {
  const world = await aWorld();
  await world.createCluster("prod", { mode });
  world.cluster("prod").nodeDeletionTime = deletionTime;
  const nodeRole = await world.createRole("nodes/pool", { [NODE]: "linux" });
  const podExecutionRoleArn = await world.createRole("pods", { [NODE]: "fargate" });
  const [group, profile] = [{ nodegroupName: "a" }, { fargateProfileName: "b" }].map((name) => ({
    clusterName: "prod",
    ...name,
  }));
  await world.eks.createNodegroup({ ...group, nodeRole, subnets: [] });
  await world.eks.createFargateProfile({ ...profile, podExecutionRoleArn });
  await world.settle();

  await world.eks.deleteNodegroup(group);
  await world.eks.deleteFargateProfile(profile);
  await (deletionTime ? world.advance(deletionTime + 30_000) : world.drain());
  expect([isNode(world, "pool"), isNode(world, "pods")]).toEqual([true, true]);
});

test("hybrid nodes are found in Systems Manager, and keep their mapping until they are deregistered", async () => {
  const world = await aWorld(everyCluster({ discoverNodes: true }));
  const ssm = new SSM(world.sandbox.clientConfig());
  for (const [IamRole, cluster] of [
    ["onsite", "prod"],
    ["elsewhere", "test"],
  ]) {
    await world.createRole(IamRole);
    await ssm.createActivation({ IamRole, Tags: [{ Key: "EKSClusterARN", Value: world.clusterArn(cluster) }] });
  }
  await createCluster(world, { remoteNetworkConfig: { remoteNodeNetworks: [{ cidrs: ["10.80.0.0/16"] }] } });
  await world.settle();
  expect(await world.answers()).toEqual(["onsite hybrid: granted InPlace"]);

  await world.deploy({});
  expect(await world.answers()).toEqual(["onsite hybrid: granted KeptForNodes"]);
  const [{ InstanceId }] = (await ssm.describeInstanceInformation({})).InstanceInformationList;
  await ssm.deregisterManagedInstance({ InstanceId });
  await world.sweep();
  expect(isNode(world, "onsite")).toBe(false);
});

test("an Auto Mode cluster needs the Pod Identity agent once it has other nodes", async () => {
  const world = await aWorld();
  await createCluster(world, { computeConfig: { enabled: true } });
  await launch(world, await profileFor(world, "automatic"), { tags: [...Tags, AUTO_POOL] });
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  expect(await reasonsFound(world)).toEqual([]);

  await launch(world, await profileFor(world, "pool"));
  await world.sweep();
  expect(await reasonsFound(world)).toEqual(["NoPodIdentityAgent"]);
  await world.deploy(everyCluster({ podIdentityAgent: true }));
  expect([world.cluster("prod").addons.size, await reasonsFound(world)]).toEqual([1, []]);
});

test("a declared role is not deleted under Auto Mode's instances, although EC2 hides them", async () => {
  const world = await aWorld(enforcing({ nodePools: { auto: {} } }));
  const [{ InstanceProfileName: Name }] = (await world.iam.listInstanceProfiles({})).InstanceProfiles;
  await launch(world, { Name }, { tags: [AUTO_POOL] });
  await world.deploy(enforcing({}));
  expect(await namesIn(world.iam)).toEqual([`profiles/${Name}`, `roles/${Name}`]);
});
