import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import {
  ACCESS,
  addRows,
  identity,
  justBefore,
  mapped,
  mapRoles,
  nodeRow,
  row,
  setRows,
} from "../../support/access.ts";
import { messageFor, reasonsFound } from "../../support/status.ts";
import { historyOfType } from "../../support/table.ts";
import { aWorld, MINUTE } from "../../support/world.ts";

async function onAwsAuth(options = {}) {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP", ...options });
  return world;
}

const WRITE = "update configmaps";

// https://github.com/kubernetes-sigs/aws-iam-authenticator/issues/268
test("a role's path is left out of its row and kept in the answer", async () => {
  const world = await onAwsAuth();
  const arn = await world.createRole("build/nightly/packer", { [ACCESS]: "group:shippers" });
  // The true ARN matches no one, so this row is no rival.
  addRows(world, row(world, "build/nightly/packer", ["system:masters"]));
  await world.settle();

  expect(mapped(world)).toEqual(["build/nightly/packer", "packer"]);
  expect(identity(world, "packer")).toEqual({
    username: `arn:aws:sts::${world.account}:assumed-role/packer/session`,
    groups: ["shippers"],
  });
  expect((await world.status()).requests).toMatchObject([{ principal: arn, state: "granted" }]);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
});

// https://github.com/terraform-aws-modules/terraform-aws-eks/issues/2289
test("another writer's rows survive, even those added between the read and the write", async () => {
  const world = await onAwsAuth();
  await world.createRole("auditor", { [ACCESS]: "group:audit" });
  await world.drain();
  const nodeRole = await world.createRole("gpu-pool");
  await world.eks.createNodegroup({ clusterName: "prod", nodegroupName: "gpu", nodeRole, subnets: [] });

  justBefore(world, WRITE, () => addRows(world, nodeRow(world, "cpu-pool")));
  await world.createRole("support", { [ACCESS]: "group:support" });
  expect(await world.writesDuring(() => world.drain())).toEqual([WRITE, WRITE]);
  expect(mapped(world)).toEqual(["auditor", "gpu-pool", "cpu-pool", "support"]);

  justBefore(world, WRITE, () => addRows(world, row(world, "late", ["theirs"])));
  await world.createRole("late", { [ACCESS]: "group:ours" });
  await world.drain();
  expect(identity(world, "late").groups).toEqual(["theirs"]);

  const stop = justBefore(world, WRITE, () => addRows(world, "# busy\n"), Number.POSITIVE_INFINITY);
  await world.untagRole("support", ACCESS);
  await world.drain();
  expect(await reasonsFound(world)).toEqual(["RevocationFailing"]);
  stop();
  await world.settle();
  expect(mapped(world)).toEqual(["auditor", "gpu-pool", "cpu-pool", "late"]);
  expect(await world.answers()).toEqual(["auditor group:audit: granted InPlace", "late group:ours: conflict NotOwned"]);
});

// https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/4740
test("withdrawn rows go down to the last, and everything else keeps its bytes", async () => {
  const world = await onAwsAuth();
  await world.createRole("stork");
  const before = {
    mapRoles: `# Ask the platform team.\r\n${(world.ownRow() + row(world, "stork", ["ops"])).replaceAll("\n", "  \r\n")}# End.`,
    mapAccounts: "[ 444455556666 ]  # partner",
  };
  world.editAwsAuth("prod", before);
  await world.createRole("heron", { [ACCESS]: "group:birds" });
  await world.createRole("ibis", { [ACCESS]: "group:birds" });
  expect(await world.writesDuring(() => world.drain())).toEqual([WRITE]);
  expect(mapped(world).sort()).toEqual(["heron", "ibis", "stork"]);
  const [kept] = await historyOfType(world, "document");
  expect(JSON.parse(gunzipSync(Buffer.from(kept.gzip, "base64")).toString())).toEqual(before);

  await world.untagRole("heron", ACCESS);
  await world.drain();
  expect(mapped(world)).toEqual(["stork", "ibis"]);
  await world.iam.deleteRole({ RoleName: "ibis" });
  await world.drain();
  expect(world.awsAuth("prod")).toEqual(before);
  expect(world.cluster("prod").objects.get("configmaps", "kube-system", "aws-auth").metadata.annotations).toEqual({});
});

// https://github.com/eksctl-io/eksctl/issues/4957
test("a repeated request makes one row, and none beside someone else's in other letter case", async () => {
  const world = await onAwsAuth();
  await world.createRole("release");
  const writes = await world.writesDuring(async () => {
    for (const value of ["group:b group:a", "group:a group:b", "group:a group:b"]) {
      await world.tagRole("release", { [ACCESS]: value });
      await world.advance(1000);
    }
  });
  expect([writes, mapped(world)]).toEqual([[WRITE], ["release"]]);

  addRows(world, row(world, "Deploy", ["ops"]));
  await world.createRole("deploy", { [ACCESS]: "group:a" });
  expect(await world.writesDuring(() => world.settle())).toEqual([]);
  expect(await world.answers()).toContain("deploy group:a: conflict NotOwned");
});

// https://github.com/kubernetes-sigs/aws-iam-authenticator/pull/607
test("a key that does not parse is never written, is reported by line, and blocks no other key", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP", mapped: false });
  const broken = `- rolearn: ${world.roleArn("pool-a")}\n  groups: [system:nodes\n- rolearn: ${world.roleArn("ops")}\n`;
  // Lanyard gets in through mapUsers, which the authenticator also searches for roles.
  world.editAwsAuth("prod", { mapRoles: broken, mapUsers: world.ownRow().replace("rolearn", "userarn") });
  await world.createRole("guest", { [ACCESS]: "group:guests" });
  await world.iam.createUser({ UserName: "ann", Path: "/staff/", Tags: [{ Key: ACCESS, Value: "group:guests" }] });
  await world.advance(2 * MINUTE);

  expect(mapRoles(world)).toBe(broken);
  expect(identity(world, { user: "ann" })).toEqual({
    username: `arn:aws:iam::${world.account}:user/staff/ann`,
    groups: ["guests"],
  });
  expect(await messageFor(world, "AwsAuthUnreadable")).toMatch(/mapRoles .* line 3/);
  expect(await world.findings()).toMatchObject([
    { reason: "AwsAuthUnreadable", message: expect.stringMatching(/mapRoles .* line 3/) },
  ]);

  setRows(world, broken.replace("nodes", "nodes]"));
  await world.sweep();
  expect(mapped(world)).toEqual(["pool-a", "ops", "guest"]);
  expect(await reasonsFound(world)).not.toContain("AwsAuthUnreadable");

  // The authenticator reads on past a value of the wrong type, so a revocation must not wait for it.
  addRows(world, `- rolearn: ${world.roleArn("hasty")}\n  groups: ops\n`);
  await world.untagRole("guest", ACCESS);
  await world.sweep();
  expect(mapped(world)).toEqual(["pool-a", "ops", "hasty"]);
  const { message } = (await world.findings()).find(({ reason }) => reason === "AwsAuthUnreadable");
  expect(message).toContain("line 4: groups must be a list");
});

test("bindings are shared, wait for their namespace, are repaired, and go with their last row", async () => {
  const world = await onAwsAuth({ namespaces: ["web"] });
  const { objects } = world.cluster("prod");
  const bindings = () =>
    [...objects.list("clusterrolebindings"), ...objects.list("rolebindings")].flatMap(({ subjects }) =>
      subjects.map(({ name }) => name),
    );
  await world.createRole("one", { [ACCESS]: "view edit:web+api" });
  await world.createRole("two", { [ACCESS]: "edit:web" });
  await world.drain();
  expect(bindings()).toEqual(["lanyard:view", "lanyard:edit:web"]);
  expect(await world.answers()).toContain("one edit:api: pending NamespaceMissing");
  expect(await world.answers()).toContain("one edit:web: granted InPlace");

  world.addNamespaces("prod", "api");
  const [view] = objects.list("clusterrolebindings");
  objects.put("clusterrolebindings", { ...view, subjects: [{ kind: "Group", name: "system:authenticated" }] });
  await world.sweep();
  expect(bindings()).toEqual(["lanyard:view", "lanyard:edit:web", "lanyard:edit:api"]);
  expect(await world.answers()).toContain("one edit:api: granted InPlace");

  await world.untagRole("one", ACCESS);
  await world.drain();
  expect([bindings(), world.levelOf("prod", "two", "web")]).toEqual([["lanyard:edit:web"], "edit"]);
  await world.untagRole("two", ACCESS);
  await world.drain();
  expect(bindings()).toEqual([]);
});

test("an edited row is put right, and one that was replaced or doubled is left to its writer", async () => {
  const world = await onAwsAuth();
  for (const name of ["edited", "replaced", "doubled"]) await world.createRole(name, { [ACCESS]: "view" });
  await world.drain();
  const ours = (name, groups) =>
    row(world, name, groups, `arn:aws:sts::${world.account}:assumed-role/${name}/{{SessionName}}`);
  setRows(
    world,
    world.ownRow(),
    ours("edited", ["system:masters"]),
    row(world, "replaced", ["ops"]),
    row(world, "doubled", ["ops"]),
    ours("doubled", ["lanyard:view"]),
  );
  await world.sweep();
  const groups = () => ["edited", "replaced", "doubled"].map((name) => identity(world, name)?.groups);
  expect(groups()).toEqual([["lanyard:view"], ["ops"], ["ops"]]);
  expect(await world.answers()).toEqual([
    "doubled view: conflict NotOwned",
    "edited view: granted InPlace",
    "replaced view: conflict MarkMissing",
  ]);

  for (const name of ["edited", "replaced", "doubled"]) await world.untagRole(name, ACCESS);
  await world.drain();
  expect(groups()).toEqual([undefined, ["ops"], ["ops"]]);
});

test("rows that lost their marks are reported, and are revoked again once adopted", async () => {
  const world = await onAwsAuth();
  await world.createRole("dev", { [ACCESS]: "view" });
  await world.drain();
  world.cluster("prod").objects.get("configmaps", "kube-system", "aws-auth").metadata.annotations = {};
  await world.settle();
  expect([mapped(world), await reasonsFound(world)]).toEqual([["dev"], ["MarkMissing"]]);

  expect((await world.cli("adopt prod")).code).toBe(0);
  await world.untagRole("dev", ACCESS);
  await world.drain();
  expect([mapped(world), await reasonsFound(world)]).toEqual([[], []]);
});

test("a role that mapAccounts lets in is not renamed out of its bindings", async () => {
  const world = await onAwsAuth();
  world.editAwsAuth("prod", { mapAccounts: `- "${world.account}"` });
  world.cluster("prod").objects.put("clusterrolebindings", {
    metadata: { name: "legacy" },
    roleRef: { kind: "ClusterRole", name: "admin" },
    subjects: [{ kind: "User", name: world.roleArn("bound") }],
  });
  await world.createRole("old/bound", { [ACCESS]: "view" });
  await world.createRole("unbound", { [ACCESS]: "view" });
  await world.drain();
  expect([world.levelOf("prod", "bound"), world.levelOf("prod", "unbound")]).toEqual(["admin", "view"]);
  expect(await messageFor(world, "WouldLoseBinding")).toContain("legacy");
});

test("a full ConfigMap refuses new rows and still lets old ones go", async () => {
  const world = await onAwsAuth();
  await world.createRole("leaver", { [ACCESS]: "group:a" });
  await world.drain();
  const { objects } = world.cluster("prod");
  const current = objects.get("configmaps", "kube-system", "aws-auth");
  const room = 262_144 - Object.entries(current.metadata.annotations).flat().join("").length;
  current.metadata.annotations.x = "x".repeat(room - 1);

  await world.untagRole("leaver", ACCESS);
  await world.createRole("joiner-with-a-longer-name", { [ACCESS]: "group:a" });
  await world.drain();
  expect(mapped(world)).toEqual([]);
  expect(await world.answers()).toEqual(["joiner-with-a-longer-name group:a: pending QuotaReached"]);
});
