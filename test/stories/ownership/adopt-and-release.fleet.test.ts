import { expect, test } from "vitest";
import { addEntry } from "../../support/access.ts";
import { aWorld, everyCluster, HOUR } from "../../support/world.ts";

/** Every value that `look` has after any call made meanwhile. */
async function valuesDuring(world, look, work) {
  const seen = new Set([JSON.stringify(look())]);
  const stop = world.sandbox.intercept((_call, proceed) => proceed().finally(() => seen.add(JSON.stringify(look()))));
  await work();
  stop();
  return [...seen].map((value) => JSON.parse(value));
}

test("adopt takes over an entry and an association without a moment's gap, and then revokes like its own", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { namespaces: ["web"] });
  await addEntry(world, await world.createRole("dev"), "View");
  const Statement = [
    { Effect: "Allow", Principal: { Service: "pods.eks.amazonaws.com" }, Action: ["sts:AssumeRole", "sts:TagSession"] },
  ];
  const roleArn = await world.createRole("api", {}, { Version: "2012-10-17", Statement });
  await world.eks.createPodIdentityAssociation({
    clusterName: "prod",
    namespace: "web",
    serviceAccount: "api",
    roleArn,
  });
  expect(await world.cli("adopt prod dev")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Left the access of role\/dev: .* Ask first, then adopt/),
  });

  await world.tagRole("dev", { "lanyard/access/prod": `view until=${world.in(HOUR)}` });
  expect(await world.cli("adopt prod dev")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("It has no end"),
  });

  await world.tagRole("dev", { "lanyard/access/prod": "view" });
  await world.tagRole("api", { "lanyard/pod/prod": "web/api" });
  await world.settle();
  const look = () => [world.levelOf("prod", "dev"), world.roleOfPod("prod", "web/api")];
  const seen = await valuesDuring(world, look, async () => {
    expect(await world.cli("adopt prod")).toMatchObject({
      code: 0,
      stdout: "Adopted access entry role/dev\nAdopted Pod Identity association web/api\n",
    });
    await world.settle();
  });
  expect(seen).toEqual([["view", roleArn]]);
  expect(await world.answers()).toEqual(["api web/api: granted InPlace", "dev view: granted InPlace"]);

  expect((await world.cli("revoke dev prod --wait")).code).toBe(0);
  expect((await world.cli("revoke api prod --wait")).code).toBe(0);
  expect(look()).toEqual([undefined, undefined]);
});

test("adopt shows what a row would lose, and narrows it only when forced", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  const arn = await world.createRole("dev", { "lanyard/access/prod": "group:devs" });
  world.editAwsAuth("prod", {
    mapRoles: `${world.ownRow()}- { rolearn: "${arn}", username: dev, groups: [devs, ops] }\n`,
  });
  await world.settle();
  const groups = () => world.sandbox.signIn(world.cluster("prod"), { role: "dev" }).groups;

  const refused = await world.cli("adopt prod dev");
  expect(refused).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("--force.\n      - group:ops\n      - username: dev\n"),
  });
  expect(groups()).toContain("ops");

  const seen = await valuesDuring(
    world,
    () => groups().includes("devs"),
    async () => expect((await world.cli("adopt prod dev --force")).code).toBe(0),
  );
  expect(seen).toEqual([true]);
  expect(groups()).not.toContain("ops");
});

test.each([
  ["API", "release prod"],
  ["CONFIG_MAP", "release prod dev api"],
])("on %s, what `%s` hands back works throughout, and after its tags are gone", async (mode, command) => {
  const world = await aWorld(everyCluster({ oidc: true, createServiceAccounts: true }));
  await world.createCluster("prod", { mode, namespaces: ["web"] });
  await world.createRole("dev", { "lanyard/access/prod": "edit:web" });
  const api = await world.createRole("api", { "lanyard/pod/prod": "web/api", "lanyard/irsa/prod": "web/job" });
  await world.settle();

  const look = () => [
    world.levelOf("prod", "dev", "web"),
    world.roleOfPod("prod", "web/api"),
    world.roleOfPod("prod", "web/job"),
  ];
  const seen = await valuesDuring(world, look, async () => {
    expect(await world.cli(command)).toMatchObject({ code: 0 });
    await world.settle();
    await world.untagRole("dev", "lanyard/access/prod");
    await world.untagRole("api", "lanyard/pod/prod", "lanyard/irsa/prod");
    await world.sweep();
  });
  expect(seen).toEqual([["edit", api, api]]);
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain("Lanyard");
  const { access } = await world.json("who prod");
  expect(access.filter(({ principal }) => /dev|api/.test(principal)).map(({ owner }) => owner)).toEqual([
    "other",
    "other",
    "other",
  ]);
});

test("release does not make for ever what was meant to end", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  for (const name of ["lasting", "leaver", "oncall"]) await world.createRole(name, { "lanyard/access/prod": "view" });
  await world.cli("grant oncall prod admin --for 1h --wait");
  await world.untagRole("leaver", "lanyard/access/prod");

  const { done, refused } = await world.json("release prod");
  expect(done).toEqual([{ kind: "entry", key: world.roleArn("lasting") }]);
  expect(refused).toMatchObject([
    { key: world.roleArn("leaver"), why: expect.stringContaining("view is no longer granted") },
    { key: world.roleArn("oncall"), why: expect.stringContaining("would then never end") },
  ]);
  await world.settle();
  expect(world.levelOf("prod", "leaver")).toBeUndefined();
  expect((await world.cli("release prod oncall --force")).code).toBe(0);
});

test("declared IAM is handed back and taken over again by name", async () => {
  const trust = {
    Version: "2012-10-17",
    Statement: [{ Effect: "Allow", Principal: { Service: "ec2.amazonaws.com" }, Action: "sts:AssumeRole" }],
  };
  const world = await aWorld({ iam: { mode: "enforce", roles: { reporter: { trust } } } });
  const role = async () => (await world.iam.getRole({ RoleName: "reporter" })).Role;
  const { RoleId } = await role();

  expect((await world.cli("release --iam reportr")).stderr).toContain('Did you mean "reporter"?');
  expect(await world.cli("release --iam role/Reporter")).toMatchObject({ code: 0, stdout: "Released role reporter\n" });
  expect((await role()).Tags ?? []).toEqual([]);

  expect((await world.cli("adopt --iam reportr")).code).toBe(1);
  expect(await world.cli("adopt --iam reporter")).toMatchObject({ code: 0, stdout: "Adopted role reporter\n" });
  await world.settle();
  expect(await role()).toMatchObject({ RoleId, Tags: [{ Key: "lanyard/owner" }] });
  expect(await world.findings()).toEqual([]);
});
