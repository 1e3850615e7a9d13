import { expect, test } from "vitest";
import {
  ACCESS,
  addEntry,
  addRows,
  DUAL,
  entryOf,
  identity,
  mapped,
  mapRoles,
  moveTo,
  nodeRow,
  row,
  setRows,
} from "../../support/access.ts";
import { aWorld, everyCluster } from "../../support/world.ts";

const MIGRATE = "migrate access-entries prod";
const outcome = ({ moves }) =>
  Object.fromEntries(moves.map((move) => [move.row.arn.replace(/.*\//, ""), move.why ?? move.state]));

async function withRoles(names, config = {}) {
  const world = await aWorld(config);
  await world.createCluster("prod", { mode: DUAL });
  for (const name of names) await world.createRole(name);
  await world.drain();
  return world;
}

test("the plan changes nothing, and --apply gives everyone who moves what they had", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  for (const name of ["ops/admin", "twice", "nodes/pool"]) await world.createRole(name);
  await world.iam.createUser({ UserName: "ann", Path: "/staff/" });
  addRows(
    world,
    "# Keep this.\n",
    row(world, "twice", ["system:masters"]),
    row(world, "ADMIN", ["system:masters", "oncall"], "admin:{{SessionName}}"),
    row(world, "twice", ["team-{{AccountID}}"]),
    nodeRow(world, "pool"),
  );
  const ann = `arn:aws:iam::${world.account}:user/staff/ann`;
  world.editAwsAuth("prod", { mapUsers: JSON.stringify([{ userarn: ann, username: "ann", groups: ["audit"] }]) });
  const before = world.awsAuth("prod");
  const [twice, user] = [identity(world, "twice"), identity(world, { user: "ann" })];

  const plan = await world.cli(MIGRATE);
  expect(plan.stdout).toMatch(/to move +\S+:role\/ops\/admin: STANDARD cluster-admin group:oncall/);
  expect(plan.stdout).toMatch(/has no access entries yet.*\n5 rows to move, 0 left\. Add --apply/);
  expect(await world.cli(`${MIGRATE} --apply`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("upgradeAuthMode"),
  });
  await moveTo(world, DUAL);
  await world.cli(MIGRATE);
  expect([world.awsAuth("prod"), (await world.entriesOf("prod")).length]).toEqual([before, 1]);

  expect(await world.cli(`${MIGRATE} --apply`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("5 rows moved"),
  });
  expect(world.awsAuth("prod")).toEqual({ mapRoles: "# Keep this.\n", mapUsers: "[]" });
  const admin = await entryOf(world, world.roleArn("ops/admin"));
  expect([admin.policies, admin.tags]).toEqual([{ ClusterAdmin: "cluster" }, {}]);
  expect(identity(world, "admin")).toEqual({ username: "admin:session", groups: ["oncall"] });
  expect([identity(world, "twice"), identity(world, { user: "ann" })]).toEqual([twice, user]);
  expect(world.levelOf("prod", "twice")).toBeUndefined();
  expect((await entryOf(world, world.roleArn("nodes/pool"))).type).toBe("EC2_LINUX");
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
});

test("what cannot move stays, with the reason", async () => {
  const names = ["a/pathed", "monitor", "bare", "overridden", "mighty-node", "odd-node", "levelled", "ours", "staged"];
  const world = await withRoles(names, everyCluster({ backend: "aws-auth" }));
  await world.tagRole("ours", { [ACCESS]: "view" });
  await addEntry(world, world.roleArn("overridden"), "View");
  await world.drain();
  addRows(
    world,
    row(world, "a/pathed", ["system:masters"]),
    row(world, "deleted", ["system:masters"]),
    row(world, "monitor", ["system:monitoring"]),
    row(world, "bare", ["ops"], "{{SessionName}}"),
    row(world, "overridden", ["system:masters"]),
    nodeRow(world, "mighty-node").replace("]", ", system:masters]"),
    row(world, "odd-node", ["system:nodes"], "system:node:fixed"),
    nodeRow(world, "foreign-node").replace(world.account, "444455556666"),
    row(world, "levelled", ["lanyard:view"]),
    row(world, "staged", ["ops"]),
    row(world, "lanyard", ["system:masters"]),
  );
  world.editAwsAuth("prod", { mapAccounts: "- 444455556666", mapUsers: "- [" });
  const { metadata } = world.cluster("prod").objects.get("configmaps", "kube-system", "aws-auth");
  metadata.annotations["lanyard/owner.0a1b2c3d"] = `${world.roleArn("staged")} claim=1`;
  const before = world.awsAuth("prod");

  const result = await world.json(`${MIGRATE} --apply`);
  const says = (text) => expect.stringContaining(text);
  expect(outcome(result)).toEqual({
    pathed: says("with a path"),
    deleted: says("IAM no longer has"),
    monitor: says("system:monitoring"),
    bare: says("username"),
    overridden: says("different access entry"),
    "mighty-node": says("extra group system:masters"),
    "odd-node": says("system:node:fixed"),
    "foreign-node": says("cluster's account"),
    levelled: says("binding"),
    ours: says("It is Lanyard's"),
    staged: says("It is Lanyard's"),
    lanyard: says("Lanyard's own access entry"),
  });
  expect(result.notes).toEqual([says("mapUsers in aws-auth does not parse"), says("mapAccounts (444455556666) stays")]);
  expect(world.awsAuth("prod")).toEqual(before);
});

test("no row goes before its entry is whole, and no entry stays that would hide a row", async () => {
  const world = await withRoles(["unlucky", "demoted", "fine"]);
  const rows = (groups) => [
    row(world, "unlucky", ["system:masters"]),
    row(world, "demoted", groups),
    row(world, "fine", ["ops"]),
  ];
  setRows(world, ...rows(["system:masters"]));
  const mend = world.sandbox.fail(({ input }) => input.policyArn && input.principalArn.endsWith("unlucky"));
  const { code, stdout } = await world.cli(`${MIGRATE} --apply --json`, {
    wait: async () => setRows(world, ...rows(["ops"])),
  });
  expect([code, outcome(JSON.parse(stdout))]).toEqual([
    1,
    { unlucky: "Injected fault.", demoted: "Someone changed its row meanwhile.", fine: "moved" },
  ]);
  expect(mapped(world)).toEqual(["unlucky", "demoted"]);
  expect([world.levelOf("prod", "unlucky"), world.levelOf("prod", "demoted")]).toEqual(["cluster-admin", undefined]);

  mend();
  expect(outcome(await world.json(`${MIGRATE} --apply`))).toEqual({ unlucky: "moved", demoted: "moved" });
  expect([world.levelOf("prod", "unlucky"), mapRoles(world)]).toEqual(["cluster-admin", ""]);
});

test("another account's role moves unless it has a path, which cannot be looked up, and a root user stays", async () => {
  const world = await withRoles([]);
  for (const name of ["plain", "ci/pathed"]) await world.as({ account: "444455556666" }).createRole(name);
  setRows(
    world,
    ...["plain", "pathed"].map((name) => row(world, name, ["ops"]).replace(world.account, "444455556666")),
  );
  const root = `arn:aws:iam::${world.account}:root`;
  world.editAwsAuth("prod", { mapUsers: `- userarn: ${root}\n  groups: [system:masters]\n` });
  expect(outcome(await world.json(`${MIGRATE} --apply`))).toEqual({
    [root]: "It does not name a role or a user.",
    plain: "moved",
    pathed: expect.stringContaining("may have a path"),
  });
  expect(mapped(world)).toEqual(["pathed"]);
});

test("a run that died halfway through its caller's own entry is finished by the next", async () => {
  const world = await withRoles(["operator"]);
  const everything = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "*", Resource: "*" }] };
  await world.iam.putRolePolicy({
    RoleName: "operator",
    PolicyName: "all",
    PolicyDocument: JSON.stringify(everything),
  });
  setRows(world, row(world, "operator", ["system:masters"]));
  const asOperator = { client: { ...world.sandbox.clientConfig({ role: "operator" }), maxAttempts: 1 } };

  const revive = world.sandbox.fail(({ action }) => /^(AssociateAccessPolicy|DeleteAccessEntry)$/.test(action));
  expect((await world.cli(`${MIGRATE} --apply`, asOperator)).code).toBe(1);
  expect(world.levelOf("prod", "operator")).toBeUndefined();
  revive();
  expect((await world.cli(`${MIGRATE} --apply`, asOperator)).code).toBe(0);
  expect([world.levelOf("prod", "operator"), mapped(world)]).toEqual(["cluster-admin", []]);
});

test("the plan warns that admin will be less as an entry", async () => {
  const world = await aWorld(everyCluster({ backend: "aws-auth" }));
  await world.createCluster("prod", { mode: "API_AND_CONFIG_MAP", namespaces: ["web"] });
  await world.createRole("lead", { "lanyard/access/prod": "admin:web" });
  await world.settle();
  expect(outcome(await world.json(MIGRATE)).lead).toContain("admin cannot create Roles or RoleBindings");
});
