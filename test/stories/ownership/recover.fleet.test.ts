import { provisionTable } from "@lanyard/cli/local/provision";
import { expect, test } from "vitest";
import { DENIED, MEMBER } from "../../support/accounts.ts";
import { ALL_ACCESS, accessIn, aWorldWithEverything } from "../../support/one-of-everything.ts";
import { reasonsIn } from "../../support/status.ts";
import { backUpTable, claimsIn, loseTable, putItems } from "../../support/table.ts";
import { applyServiceAccount } from "../../support/workloads.ts";
import { aWorld, configOf, everyCluster, HOUR, MINUTE } from "../../support/world.ts";

test("every claim is rebuilt, though the functions ran on the empty table, and nothing outside is written", async () => {
  const world = await aWorldWithEverything();
  const [claims, answers] = [await claimsIn(world), await world.answers()];
  expect(accessIn(world)).toEqual(ALL_ACCESS);
  await loseTable(world);
  await provisionTable(world.sandbox, "production");

  expect(await world.writesDuring(() => world.advance(2 * MINUTE))).toEqual([]);
  expect(reasonsIn(await world.findings())).toContain("Unclaimed");
  expect(await world.cli("uninstall --revoke")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Run `lanyard recover` first"),
  });
  expect(await world.json("recover")).toMatchObject({ changes: [], failures: [], busy: [] });
  expect(await claimsIn(world)).toEqual(claims);
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  expect([await world.answers(), await world.findings()]).toEqual([answers, []]);
  expect(await world.json("recover"), "a second run").toMatchObject({ claims: [], changes: [] });
});

test("what expired, or was untagged, deleted or remade while the table was lost, ends", async () => {
  const world = await aWorldWithEverything();
  await loseTable(world);
  world.loseEvents();
  await world.untagRole("charted", "lanyard/irsa/new");
  await world.iam.deleteRole({ RoleName: "api" });
  await world.iam.deleteRole({ RoleName: "dev" });
  await world.createRole("dev");
  world.sandbox.clock.advance(2 * HOUR);
  expect(accessIn(world), "aws-auth goes by name").toMatchObject({ dev: "- edit", oncall: "admin admin" });

  expect(await world.cli("recover")).toMatchObject({ code: 0, stdout: expect.stringMatching(/Recovered \d+ claims/) });
  expect(accessIn(world)).toEqual({ dev: "- -", oncall: "view view", pods: ["old web/worker"] });
  expect((await world.eks.listPodIdentityAssociations({ clusterName: "new" })).associations).toEqual([]);
  expect((await world.trustOf("batch")).Statement).toHaveLength(1);
  expect(await world.entriesOf("new")).toContain(world.roleArn("stranger"));
});

test("a mark alone ends a grant on time, in observe mode or out of the file, and with its tag unreadable", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createCluster("left", { mode: "CONFIG_MAP" });
  await world.createCluster("foreign", { mode: "CONFIG_MAP", mapped: false });
  const asking = (value) => ({ "lanyard/access/prod": value, "lanyard/access/left": value });
  await world.createRole("oncall", asking(`admin until=${world.in(10 * MINUTE)}`));
  await world.settle();
  await world.deploy({ clusters: [{ match: { name: "prod" }, mode: "observe" }] });
  await loseTable(world);
  world.loseEvents();
  await world.tagRole("oncall", asking("admin until=never"));

  const levels = () => ["prod", "left"].map((cluster) => world.levelOf(cluster, "oncall"));
  expect((await world.cli("recover")).code).toBe(0);
  expect(levels()).toEqual(["admin", "admin"]);
  await world.advance(10 * MINUTE);
  expect(levels()).toEqual([undefined, undefined]);
});

test("pods keep their roles in a region that the file leaves out", async () => {
  const world = await aWorld({ regions: ["eu-west-1"], ...everyCluster({ oidc: true, createServiceAccounts: true }) });
  const admin = world.as({ region: "eu-west-1" });
  await world.createCluster("prod", { admin, namespaces: ["web"] });
  const kinds = ["pod", "irsa"];
  for (const kind of kinds) await world.createRole(kind, { [`lanyard/${kind}/prod`]: `web/${kind}` });
  await world.settle();
  await loseTable(world);
  world.write("narrow.yaml", configOf());

  const { changes, failures } = await world.json("recover --config narrow.yaml");
  const failure = { message: expect.stringMatching(/eu-west-1.*where lanyard.yaml does not look/) };
  expect([changes, failures]).toMatchObject([[], [failure, failure]]);
  expect(kinds.map((kind) => admin.roleOfPod("prod", `web/${kind}`))).toEqual(kinds.map((kind) => world.roleArn(kind)));
});

test("recovering with the wrong file is held by maxRemovals, and is refused once a deployment is recorded", async () => {
  const grants = ["a", "b"].map((name) => ({
    principal: `role/${name}`,
    clusters: { name: "*" },
    irsa: `web/${name}`,
  }));
  const rest = { clusters: [{ match: { name: "*" }, mode: "enforce", oidc: true }], sweep: { maxRemovals: 1 } };
  const world = await aWorld({ ...rest, grants });
  await world.createCluster("prod", { namespaces: ["web"] });
  for (const name of ["a", "b"]) {
    applyServiceAccount(world, `web/${name}`, { "eks.amazonaws.com/role-arn": world.roleArn(name) });
    await world.createRole(name);
  }
  await world.settle();
  world.write("wrong.yaml", configOf(rest));
  expect(await world.cli("recover --config wrong.yaml")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("deployed with a different configuration"),
  });

  await loseTable(world);
  await world.cli("recover --config wrong.yaml");
  expect(["a", "b"].map((name) => world.roleOfPod("prod", `web/${name}`))).toEqual(
    ["a", "b"].map((name) => world.roleArn(name)),
  );
  expect(reasonsIn(await world.findings())).toContain("RemovalHeld");
});

test("an account, a cluster and a Kubernetes API that cannot be read hold up nothing else, lose nothing, and wait for the next run", async () => {
  const world = await aWorld({ accounts: [{ id: MEMBER }] });
  for (const name of ["near", "far"]) await world.createCluster(name);
  await world.createRole("leaver", { "lanyard/pod/near": "web/leaver" });
  await world.createRole("both", { "lanyard/pod/near": "web/api", "lanyard/pod/far": "web/api" });
  await world.settle();
  await loseTable(world);
  world.loseEvents();
  await world.untagRole("leaver", "lanyard/pod/near");

  world.cluster("near").reachable = false;
  const relent = world.sandbox.fail(({ action, input }) => action === "AssumeRole" || input.name === "far", DENIED);
  const { code, stdout } = await world.cli("recover");
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/444455556666 was not recovered[\s\S]*far was not recovered/),
  ]);
  expect((await world.trustOf("leaver")).Statement).toHaveLength(1);
  expect(world.roleOfPod("far", "web/api")).toBe(world.roleArn("both"));

  relent();
  world.cluster("near").reachable = true;
  await world.untagRole("both", "lanyard/pod/far");
  expect((await world.cli("recover")).code).toBe(0);
  expect(["near", "far"].map((name) => world.roleOfPod(name, "web/api"))).toEqual([world.roleArn("both"), undefined]);
  expect(JSON.stringify(await world.trustOf("both"))).not.toContain("cluster/far");
});

test("a restored backup gains the claims that were made since", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("api", { "lanyard/pod/prod": "web/early" });
  await world.settle();
  const backup = await backUpTable(world);
  await world.tagRole("api", { "lanyard/pod/prod": "web/early web/late", "lanyard/access/prod": "view" });
  await world.settle();
  await loseTable(world);
  await provisionTable(world.sandbox, "production");
  await putItems(world, backup);
  world.loseEvents();
  await world.untagRole("api", "lanyard/access/prod");

  expect((await world.json("recover")).changes).toMatchObject([{ action: "delete", kind: "entry" }]);
  expect(await world.answers()).toEqual(["api web/early: granted InPlace", "api web/late: granted InPlace"]);
});

test("another stage claims nothing", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view", "lanyard/pod/prod": "web/api" });
  await world.settle();
  expect(await world.json("recover --stage other")).toMatchObject({ claims: [], changes: [] });
});
