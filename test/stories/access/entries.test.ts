import { expect, test } from "vitest";
import {
  ACCESS,
  addEntry,
  addRows,
  DUAL,
  entryOf,
  identity,
  mapped,
  moveTo,
  NODE,
  nodeRow,
  row,
  setRows,
} from "../../support/access.ts";
import { messageFor, reasonsFound } from "../../support/status.ts";
import { aWorld, byLanyard, everyCluster, MINUTE } from "../../support/world.ts";

const everywhere = { name: "*" };

test("an entry's groups, username and scopes are changed in place", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const arn = await world.createRole("teams/dev", { [ACCESS]: "view edit:web+api group:oncall" });
  await world.drain();
  const first = await entryOf(world, arn);
  expect(first).toMatchObject({ type: "STANDARD", kubernetesGroups: ["oncall"] });
  expect(first.policies).toEqual({ View: "cluster", Edit: ["api", "web"] });

  await world.tagRole("dev", { [ACCESS]: "edit:web" });
  await world.deploy({
    grants: [{ principal: "role/dev", clusters: everywhere, access: ["admin:ci-*"], username: "d" }],
  });
  const second = await entryOf(world, arn);
  expect(second.accessEntryArn).toBe(first.accessEntryArn);
  expect(second.policies).toEqual({ Edit: ["web"], Admin: ["ci-*"] });
  expect(identity(world, "dev")).toEqual({ username: "d:session", groups: [] });

  // A widening that fails holds up no narrowing.
  world.sandbox.fail(({ input }) => input.policyArn?.endsWith("ViewPolicy"));
  await world.tagRole("dev", { [ACCESS]: "view edit:api" });
  await world.drain();
  expect((await entryOf(world, arn)).policies).toEqual({ Edit: ["api"], Admin: ["ci-*"] });
});

// https://github.com/terraform-aws-modules/terraform-aws-eks/issues/2969
test("a role named without its path gets an entry under the ARN that IAM has", async () => {
  const name = "AWSReservedSSO_Analyst_00ff00ff00ff00ff";
  const world = await aWorld({
    grants: [{ principal: `arn:aws:iam::111122223333:role/${name}`, clusters: everywhere, access: ["view"] }],
  });
  const arn = await world.createRole(`aws-reserved/sso.amazonaws.com/eu-north-1/${name}`);
  await world.createCluster("prod");
  expect(await world.entriesOf("prod")).toContain(arn);
  expect(world.levelOf("prod", name)).toBe("view");
});

// https://github.com/terraform-aws-modules/terraform-aws-eks/issues/3329
test.each(["API", "CONFIG_MAP"])(
  "a recreated role gets what it asks for itself, and no more, in %s mode",
  async (mode) => {
    const world = await aWorld();
    await world.createCluster("prod", { mode });
    for (const name of ["batch", "heir", "moved"]) await world.createRole(name, { [ACCESS]: "admin" });
    await world.settle();

    world.loseEvents();
    for (const RoleName of ["batch", "heir", "moved"]) await world.iam.deleteRole({ RoleName });
    await world.createRole("batch", { [ACCESS]: "admin" });
    await world.createRole("heir");
    await world.createRole("elsewhere/moved", { [ACCESS]: "view" });
    await world.sweep();
    expect(["batch", "heir", "moved"].map((name) => world.levelOf("prod", name))).toEqual(["admin", undefined, "view"]);
    const left = mode === "API" ? (await world.entriesOf("prod")).slice(1) : mapped(world);
    expect(left.map((arn) => arn.replace(/.*\//, "")).sort()).toEqual(["batch", "moved"]);
  },
);

test("someone else's entry that died with a recreated role is not taken to be working", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: DUAL });
  await addEntry(world, await world.createRole("pool"), undefined, { type: "EC2_LINUX" });
  await world.advance(2000);
  await world.iam.deleteRole({ RoleName: "pool" });
  await world.createRole("pool", { [NODE]: "linux" });
  await world.drain();
  expect(await messageFor(world, "NotOwned")).toContain("no longer works");

  setRows(world, nodeRow(world, "pool"));
  const { moves } = await world.json("migrate access-entries prod --apply");
  expect(moves).toMatchObject([{ state: "left", why: expect.stringContaining("died") }]);
});

// https://github.com/terraform-aws-modules/terraform-aws-eks/issues/2968
test("someone else's entry is reported and never touched, and its removal lets the request through", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const founder = await world.createRole("founder", { [ACCESS]: "view" });
  await addEntry(world, founder, "ClusterAdmin");
  const before = await entryOf(world, founder);
  await world.createRole("intern", { [ACCESS]: "view" });
  await world.drain();
  expect(await world.answers()).toEqual(["founder view: conflict NotOwned", "intern view: granted InPlace"]);

  await world.untagRole("founder", ACCESS);
  await world.settle();
  expect(await entryOf(world, founder)).toEqual(before);

  await world.tagRole("founder", { [ACCESS]: "view" });
  await world.settle();
  await world.eks.deleteAccessEntry({ clusterName: "prod", principalArn: founder });
  await world.drain();
  expect(world.levelOf("prod", "founder")).toBe("view");
});

// https://github.com/aws-controllers-k8s/community/issues/2917
test("an entry is not granted until its policy is attached, even across a crash", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  const mend = world.sandbox.fail("AssociateAccessPolicy");
  await world.createRole("teller", { [ACCESS]: "edit:ledger" });
  await world.drain();
  expect(await world.answers()).toEqual(["teller edit:ledger: pending CallFailed"]);
  mend();
  await world.settle();
  expect(world.levelOf("prod", "teller", "ledger")).toBe("edit");

  const created = () => world.cluster("prod").entries.has(world.roleArn("clerk"));
  const revive = world.sandbox.fail((call) => byLanyard(call) && created());
  await world.createRole("clerk", { [ACCESS]: "edit:ledger" });
  await world.drain();
  revive();
  expect([created(), await world.answers()]).toEqual([true, ["teller edit:ledger: granted InPlace"]]);
  await world.advance(10 * MINUTE);
  expect(world.levelOf("prod", "clerk", "ledger")).toBe("edit");
  expect(await world.answers()).toContain("clerk edit:ledger: granted InPlace");
});

test("an entry never stands beside someone else's row, whichever came first", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: DUAL });
  setRows(world, row(world, "early", ["system:masters"]));
  for (const name of ["early", "late"]) await world.createRole(`ops/${name}`, { [ACCESS]: "view" });
  await world.settle();
  const levels = () => ["early", "late"].map((name) => world.levelOf("prod", name));
  expect(levels()).toEqual(["cluster-admin", "view"]);

  setRows(world, row(world, "LATE", ["system:masters"]));
  await world.sweep();
  expect(levels()).toEqual(["view", "cluster-admin"]);
  expect(await world.answers()).toEqual(["early view: granted InPlace", "late view: conflict WouldShadowRow"]);
});

test("while aws-auth cannot be read, no entry is added, and those that exist stay and can be revoked", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: DUAL });
  for (const name of ["stays", "goes"]) await world.createRole(name, { [ACCESS]: "view" });
  await world.drain();
  world.cluster("prod").reachable = false;
  await world.untagRole("goes", ACCESS);
  await world.tagRole("stays", { [ACCESS]: "edit" });
  await world.createRole("new", { [ACCESS]: "view" });
  await world.drain();
  expect(["stays", "goes", "new"].map((name) => world.levelOf("prod", name))).toEqual(["edit", undefined, undefined]);
  expect(await world.answers()).toEqual(["new view: pending KubernetesUnreachable", "stays edit: granted InPlace"]);

  // A failed look at the entry does not let a second look skip the check.
  world.sandbox.fail("DescribeAccessEntry", { times: 1 });
  await world.tagRole("new", { [ACCESS]: "edit" });
  await world.drain();
  expect(world.levelOf("prod", "new")).toBeUndefined();
});

test("a row outlasts the seconds that EKS takes to use its new entry, but not its grant", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  for (const name of ["stays", "leaves"]) await world.createRole(name, { [ACCESS]: "view" });
  await world.settle();
  await world.eks.updateClusterConfig({ name: "prod", accessConfig: { authenticationMode: DUAL } });
  await world.advance(5000);
  expect(await world.entriesOf("prod")).toContain(world.roleArn("stays"));

  await world.untagRole("leaves", ACCESS);
  await world.drain();
  expect([mapped(world), identity(world, "leaves")]).toEqual([["stays"], undefined]);
  await world.settle();
  expect([mapped(world), world.levelOf("prod", "stays")]).toEqual([[], "view"]);
});

test("access moves between the backends without a gap, unless only one can express it", async () => {
  const grants = [{ principal: "role/root-like", clusters: everywhere, access: ["group:system:masters"] }];
  const world = await aWorld({ grants });
  await world.createRole("root-like");
  await world.createRole("teams/dev", { [ACCESS]: "edit" });
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  const levels = () => ["dev", "root-like"].map((name) => world.levelOf("prod", name));

  const mendEntries = world.sandbox.fail("AssociateAccessPolicy");
  await moveTo(world, DUAL);
  expect(levels()).toEqual(["edit", "cluster-admin"]);
  mendEntries();
  await world.advance(5 * MINUTE);
  expect([levels(), mapped(world)]).toEqual([["edit", "cluster-admin"], ["root-like"]]);
  expect(world.cluster("prod").objects.list("clusterrolebindings")).toEqual([]);

  const mendBindings = world.sandbox.fail("create clusterrolebindings");
  await world.deploy({ grants, ...everyCluster({ backend: "aws-auth" }) });
  expect(levels()).toEqual(["edit", "cluster-admin"]);
  mendBindings();
  await world.settle();
  expect([levels(), mapped(world)]).toEqual([
    ["edit", "cluster-admin"],
    ["root-like", "dev"],
  ]);
  expect(await world.entriesOf("prod")).not.toContain(world.roleArn("teams/dev"));

  await addEntry(world, world.roleArn("teams/dev"), "View");
  await world.drain();
  expect(await world.answers()).toContain("dev edit: conflict ShadowedByEntry");
  expect(mapped(world)).toEqual(["root-like"]);

  addRows(world, row(world, "gone", ["ops"]));
  await world.sweep();
  expect(await reasonsFound(world)).toEqual(["PrincipalDeleted"]);
});
