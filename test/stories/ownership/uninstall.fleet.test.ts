import { expect, test } from "vitest";
import { DENIED, MEMBER } from "../../support/accounts.ts";
import { namesIn } from "../../support/declared.ts";
import { aPerson } from "../../support/iam.ts";
import { ALL_ACCESS, accessIn, aWorldWithEverything } from "../../support/one-of-everything.ts";
import { claimsIn, deploymentRecord } from "../../support/table.ts";
import { aWorld, everyCluster, HOUR, skipAhead } from "../../support/world.ts";

test("--keep leaves all access working and owns none of it, and the functions then change nothing", async () => {
  const world = await aWorldWithEverything();
  const declared = await namesIn(world.iam);
  const refused = await world.cli("uninstall --keep");
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/never would:[\s\S]*role\/oncall admin on new until/),
  });
  expect(JSON.stringify(await deploymentRecord(world))).not.toContain("uninstalled");

  expect(await world.json("uninstall --keep --force")).toMatchObject({ refused: [] });
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain("Lanyard");
  expect(await world.entriesOf("new")).not.toContain(world.roleArn("lanyard"));
  await world.untagRole("dev", "lanyard/access/new");
  await world.createRole("late", { "lanyard/access/new": "view" });
  expect(await world.writesDuring(() => skipAhead(world, HOUR))).toEqual([]);
  expect(accessIn(world)).toEqual(ALL_ACCESS);
  expect(await namesIn(world.iam)).toEqual([...declared, "roles/late"].sort());

  world.write("lanyard.yaml", "version: 1\nclusters: [{ match: { name: '*' } }]\niam: {}\n");
  expect((await world.json("recover")).claims, "no mark is left").toEqual([]);
});

test("--revoke removes all that Lanyard made and nothing else", async () => {
  const world = await aWorldWithEverything();
  expect(await world.json("uninstall --revoke")).toMatchObject({ done: [], refused: [] });
  expect(accessIn(world)).toEqual({ dev: "- -", oncall: "- -", pods: [] });
  expect(await claimsIn(world)).toEqual([]);

  const others = ["api", "batch", "charted", "dev", "oncall", "stranger", "worker"];
  expect(await namesIn(world.iam)).toEqual(others.map((name) => `roles/${name}`));
  for (const name of others) expect((await world.trustOf(name)).Statement).toHaveLength(1);
  expect(await world.entriesOf("new")).toEqual([`arn:aws:iam::${world.account}:root`, world.roleArn("stranger")]);
  expect(world.awsAuth("old").mapRoles).toBe(world.ownRow());
  expect(await world.providers()).toEqual([]);
  for (const name of ["new", "old"]) {
    const kinds = ["configmaps", "secrets", "serviceaccounts", "rolebindings", "clusterrolebindings"];
    expect(JSON.stringify(kinds.map((kind) => world.cluster(name).objects.list(kind)))).not.toContain("lanyard/");
  }
  expect(await world.json("uninstall --revoke"), "a second run").toMatchObject({ done: [], refused: [], removed: [] });
});

test("--revoke keeps owning what it could not remove, even in an account that has left the file, and the next run finishes", async () => {
  const world = await aWorld({ accounts: [{ id: MEMBER }], sweep: { maxRemovals: 1 } });
  const admins = [world, world.as({ account: MEMBER })];
  for (const admin of admins) {
    await world.createCluster("prod", { admin });
    for (const name of ["a", "b"]) await admin.createRole(name, { "lanyard/access/prod": "view" });
  }
  await world.settle();
  await world.deploy({ sweep: { maxRemovals: 1 } });
  const levels = () => admins.map((admin) => admin.levelOf("prod", "a"));

  const relent = world.sandbox.fail((call) => call.action === "DeleteAccessEntry" && call.account === MEMBER, DENIED);
  expect(await world.cli("uninstall --revoke")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(DENIED.message),
    stderr: expect.stringContaining("run this again"),
  });
  expect(levels()).toEqual([undefined, "view"]);
  relent();
  expect((await world.cli("uninstall --revoke")).code).toBe(0);
  expect([levels(), await claimsIn(world)]).toEqual([[undefined, undefined], []]);
});

test("--revoke is not finished while a role trusts the pods of a deleted cluster", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  const relent = world.sandbox.fail("UpdateAssumeRolePolicy", DENIED);
  await world.eks.deleteCluster({ name: "prod" });
  await world.settle();

  expect(await world.cli("uninstall --revoke")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(DENIED.message),
  });
  relent();
  expect((await world.cli("uninstall --revoke")).code).toBe(0);
  expect((await world.trustOf("api")).Statement).toHaveLength(1);
});

test("--revoke hands over what is still in use, ends access in observe mode, and makes nothing", async () => {
  const world = await aWorld(everyCluster({ oidc: true }));
  await world.createCluster("prod");
  const nodes = await world.createRole("nodes", { "lanyard/node/prod": "linux" });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  await world.eks.createNodegroup({
    clusterName: "prod",
    nodegroupName: "main",
    nodeRole: nodes,
    subnets: ["subnet-1"],
  });
  const [Federated] = await world.providers();
  const Statement = [{ Effect: "Allow", Principal: { Federated }, Action: "sts:AssumeRoleWithWebIdentity" }];
  await world.createRole("by-hand", {}, { Version: "2012-10-17", Statement });
  await world.deploy(everyCluster({ mode: "observe" }));
  await world.createCluster("watched", { tags: { "lanyard/oidc": "true" } });

  const start = world.sandbox.calls.length;
  const { done, refused } = await world.json("uninstall --revoke");
  expect([done.map(({ key }) => key).sort(), refused]).toEqual([[Federated, nodes], []]);
  expect([await world.entriesOf("prod"), await world.providers()]).toEqual([
    expect.arrayContaining([nodes]),
    [Federated],
  ]);
  expect(world.levelOf("prod", "dev")).toBeUndefined();
  expect(world.sandbox.calls.slice(start).filter(({ action }) => /^create/i.test(action))).toEqual([]);
});

test("it will not guess, or revoke its own caller unasked; and a changed file starts the functions again", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await aPerson(world, "operator");
  await world.tagRole("operator", { "lanyard/access/prod": "cluster-admin" });
  await world.settle();
  const client = { ...world.sandbox.clientConfig({ role: "operator" }), maxAttempts: 1 };
  for (const [flags, cause] of [
    ["", "Say what becomes of the access"],
    [" --keep --revoke", "cannot be used with"],
    [" --revoke", "your own access before it has finished:\n  role/operator cluster-admin on prod"],
  ]) {
    expect(await world.cli(`uninstall${flags}`, { client })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cause),
    });
  }
  expect(world.levelOf("prod", "operator")).toBe("cluster-admin");

  await world.cli("uninstall --revoke");
  await world.deploy({});
  expect(world.levelOf("prod", "operator")).toBeUndefined();
  await world.deploy({ sweep: { every: "20m" } });
  expect(world.levelOf("prod", "operator")).toBe("cluster-admin");
});
