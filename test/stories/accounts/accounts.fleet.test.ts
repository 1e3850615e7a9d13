import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { DENIED, HOME, MEMBER, THIRD } from "../../support/accounts.ts";
import { reasonsIn } from "../../support/status.ts";
import { applyServiceAccount } from "../../support/workloads.ts";
import { aWorld, byLanyard, everyCluster, HOUR, MINUTE } from "../../support/world.ts";

const REGIONS = ["us-east-1", "eu-west-1"];
const FLEET = { regions: REGIONS, accounts: [{ id: MEMBER }, { id: THIRD }] };

const refuseAccount = (world, account) =>
  world.sandbox.fail(
    (call) => byLanyard(call) && (call.account === account || String(call.input.RoleArn).includes(account)),
    DENIED,
  );

test("three accounts in two regions converge while one refuses every call, and it loses nothing", async () => {
  const world = await aWorld(FLEET);
  const admins = [HOME, MEMBER, THIRD].map((account) => REGIONS.map((region) => world.as({ account, region })));
  const [[home], [member], [third]] = admins;
  for (const admin of admins.flat()) {
    await world.createCluster("prod", { admin, mode: admin.region === "eu-west-1" ? "CONFIG_MAP" : "API" });
  }
  for (const admin of [home, member, third]) {
    await admin.createRole("kept", { "lanyard/access/prod": "view" });
    await admin.createRole("leaver", { "lanyard/access/prod": "view" });
  }
  await third.createRole("guest", { [`lanyard/access/${HOME}:us-east-1:prod`]: "view" });
  await world.deploy({
    ...FLEET,
    allow: [{ principals: ["role/*", `${THIRD}:role/guest`], clusters: { name: "*" }, access: ["edit"], pod: ["*/*"] }],
  });
  await world.settle();
  const levels = (role) =>
    admins.map((regions) => regions.map((admin) => admin.levelOf("prod", role) ?? "-").join(" "));
  const guest = () => world.sandbox.levelOf(home.cluster("prod"), { account: THIRD, role: "guest" });
  expect([...levels("kept"), guest()]).toEqual(["view view", "view view", "view view", "view"]);

  const relent = refuseAccount(world, THIRD);
  for (const admin of [home, member, third]) {
    await admin.createRole("joiner", { "lanyard/access/prod": "edit", "lanyard/pod/eu-west-1:prod": "web/api" });
    await admin.untagRole("leaver", "lanyard/access/prod");
  }
  await world.drain();
  expect(levels("joiner"), "with no time passing").toEqual(["edit edit", "edit edit", "- -"]);
  expect(levels("leaver")).toEqual(["- -", "- -", "view view"]);
  expect(admins[1][1].roleOfPod("prod", "web/api")).toBe(member.roleArn("joiner"));

  await world.sweep();
  expect([...levels("kept"), guest()]).toEqual(["view view", "view view", "view view", "view"]);
  const refused = (await world.findings()).filter(({ reason }) => reason === "AccessDenied");
  expect(refused.map(({ scope }) => scope)).toContain(`arn:aws:iam::${THIRD}:root`);
  expect(refused.filter(({ resource }) => !resource.includes(THIRD))).toEqual([]);
  expect(world.backend.queue("dead").messages.size).toBe(0);

  relent();
  await world.advance(6 * MINUTE);
  expect([levels("joiner"), levels("leaver")]).toEqual([Array(3).fill("edit edit"), Array(3).fill("- -")]);
  expect(reasonsIn(await world.findings()).filter((reason) => reason !== "NoPodIdentityAgent")).toEqual([]);
});

describe.each([
  ["region", ({ region, service }) => region === "eu-west-1" && service === "eks"],
  ["cluster", ({ region, input }) => region === "eu-west-1" && (input.name ?? input.clusterName) === "prod"],
])("one %s that fails", (_, isLost) => {
  test("revokes nothing, and neither stops the others' sweeps nor multiplies them", async () => {
    const world = await aWorld({ regions: REGIONS });
    const away = world.as({ region: "eu-west-1" });
    for (const admin of [world, away]) await world.createCluster("prod", { admin });
    await world.createRole("kept", { "lanyard/access/prod": "view" });
    await world.settle();

    world.loseEvents();
    world.sandbox.fail((call) => byLanyard(call) && isLost(call));
    await world.createRole("joiner", { "lanyard/access/prod": "view" });
    const calls = await world.callsDuring(() => world.advance(25 * MINUTE));
    expect([world.levelOf("prod", "joiner"), away.levelOf("prod", "kept")]).toEqual(["view", "view"]);
    expect(await world.answers()).toEqual([
      "joiner view: granted InPlace",
      ...Array(2).fill("kept view: granted InPlace"),
    ]);
    expect(calls.filter(({ action }) => action === "GetAccountAuthorizationDetails")).toHaveLength(1);
  });
});

test("a region that does not answer keeps no other region's sweep waiting", async () => {
  const world = await aWorld({ regions: REGIONS });
  await world.createCluster("prod");
  world.loseEvents();
  await world.createRole("joiner", { "lanyard/access/prod": "view" });
  let answer;
  const silence = new Promise((resolve) => (answer = resolve));
  world.sandbox.intercept(async ({ region }, proceed) => (region === "eu-west-1" ? silence.then(proceed) : proceed()));

  world.sandbox.clock.advance(16 * MINUTE);
  await world.backend.tick();
  const stuck = world.backend.poll("sweep");
  const level = () => world.drain().then(() => world.levelOf("prod", "joiner"));
  await expect.poll(level, { timeout: 10_000 }).toBe("view").finally(answer);
  await stuck;
});

test("a grant to a role of an account that cannot be read still ends on time", async () => {
  const allow = [{ principals: [`${MEMBER}:role/*`], clusters: { name: "*" }, access: ["view"] }];
  const world = await aWorld({ accounts: [{ id: MEMBER }], allow });
  await world.createCluster("prod");
  const tags = { [`lanyard/access/${HOME}:prod`]: `view until=${world.in(5 * MINUTE)}` };
  const arn = await world.as({ account: MEMBER }).createRole("guest", tags);
  await world.settle();
  expect(await world.entriesOf("prod")).toContain(arn);
  refuseAccount(world, MEMBER);
  await world.advance(5 * MINUTE);
  expect(await world.entriesOf("prod")).not.toContain(arn);
});

test("the bus takes events only from enrolled accounts, and one that leaves keeps its access and raises no alarm", async () => {
  const world = await aWorld({ accounts: [{ id: MEMBER }] });
  const member = world.as({ account: MEMBER });
  await world.createCluster("prod", { admin: member });
  const queued = () => world.backend.queue("events").messages.size;
  await member.createRole("dev", { "lanyard/access/prod": "view" });
  expect(queued()).toBe(1);
  await world.settle();

  await world.deploy({});
  await member.tagRole("dev", { "lanyard/access/prod": "admin" });
  expect(queued(), "though its forwarding rules are still there").toBe(0);
  await world.advance(HOUR);
  expect(member.levelOf("prod", "dev")).toBe("view");
  expect(world.metric("SweepAgeSeconds").at(-1)).toBeLessThanOrEqual(15 * 60);
});

test("an account may have its own regions and role, and route cannot write through it", async () => {
  const role = `arn:aws:iam::${MEMBER}:role/platform-access`;
  const world = await aWorld({ accounts: [{ id: MEMBER, regions: ["ap-south-1"], role }] });
  const [watched, unwatched] = ["ap-south-1", "us-east-1"].map((region) => world.as({ account: MEMBER, region }));
  for (const admin of [watched, unwatched]) await world.createCluster("prod", { admin });
  await world.createCluster("old", { admin: watched, mode: "CONFIG_MAP", mapped: false });
  watched.editAwsAuth("old", { mapRoles: `- { rolearn: "${role}", username: lanyard, groups: ["system:masters"] }` });
  await watched.createRole("dev", { "lanyard/access/prod": "view" });
  await watched.tagRole("platform-access", { "lanyard/access/prod": "view", "lanyard/pod/prod": "web/api" });
  await world.sweep();
  expect([watched, unwatched].map((admin) => admin.levelOf("prod", "dev"))).toEqual(["view", undefined]);
  expect(watched.roleOfPod("prod", "web/api"), "the role cannot be lent to a pod").toBeUndefined();
  expect(reasonsIn(await world.findings()), "nor is it a stranger").not.toContain("UnmanagedAdmin");

  const assumed = world.sandbox.calls.filter(({ action }) => action === "AssumeRole");
  expect(new Set(assumed.map(({ input }) => input.RoleArn))).toEqual(new Set([role]));
  const [{ input }] = assumed.filter(({ caller }) => caller.arn.endsWith("/route"));
  expect(
    JSON.parse(String(input.Policy))
      .Statement.flatMap(({ Action }) => Action)
      .join(),
  ).toMatch(/^(iam:(Get|List)\w+,?)+$/);
});

test("doctor can check an enrolled account through its role", async () => {
  const world = await aWorld({ regions: REGIONS, accounts: [{ id: MEMBER }] });
  const checks = (await world.json("doctor")).checks.filter(({ check }) => check.includes(MEMBER));
  expect(checks.length).toBeGreaterThan(4);
  expect(checks.filter(({ ok }) => !ok)).toEqual([]);
});

test("init account prints the role that the sandbox enforces, for the operators that are named", async () => {
  const world = await aWorld({ accounts: [{ id: MEMBER }] });
  const operator = world.roleArn("platform");
  const { stdout } = await world.cli(`init account --operator ${operator}`);
  const inMember = (_key, value) => value?.["Fn::Sub"]?.replaceAll(/\$\{AWS::AccountId\}/g, MEMBER) ?? value;
  const { RoleName, Policies, AssumeRolePolicyDocument } = parse(stdout, inMember).Resources.AccountRole.Properties;
  const { PolicyDocument } = await world.as({ account: MEMBER }).iam.getRolePolicy({ RoleName, PolicyName: "lanyard" });
  expect(Policies[0].PolicyDocument).toEqual(JSON.parse(decodeURIComponent(PolicyDocument)));
  expect(AssumeRolePolicyDocument.Statement[0].Condition.ArnLike["aws:PrincipalArn"]).toContain(operator);

  expect(await world.cli("init account --operator platform")).toMatchObject({ code: 1, stdout: "" });
  const stranger = await world.cli(`init account --operator arn:aws:iam::${MEMBER}:role/platform`);
  expect(stranger).toMatchObject({ code: 1, stderr: expect.stringContaining(`must be in account ${HOME}`) });
});

test.each([
  ["aws-us-gov", "us-gov-east-1"],
  ["aws-cn", "cn-north-1"],
])("in %s every ARN is the partition's, and a tag in another account works at once", async (partition, region) => {
  const world = await aWorld({ ...everyCluster({ oidc: true }), accounts: [{ id: MEMBER }] }, { region });
  const admin = world.as({ account: MEMBER });
  await world.createCluster("new", { admin, namespaces: ["web"] });
  await world.createCluster("old", { admin, mode: "CONFIG_MAP" });
  applyServiceAccount(admin, "web/worker", {}, "new");
  const arn = await admin.createRole("dev", {
    ...{ "lanyard/access/new": "view", "lanyard/access/old": "edit" },
    ...{ "lanyard/pod/new": "web/api", "lanyard/irsa/new": "web/worker" },
  });
  await world.settle();
  expect([admin.levelOf("new", "dev"), admin.levelOf("old", "dev")]).toEqual(["view", "edit"]);
  expect(["web/api", "web/worker"].map((workload) => admin.roleOfPod("new", workload))).toEqual([arn, arn]);

  const everything = JSON.stringify([world.sandbox.calls.map(({ input }) => input), world.events()]);
  expect(new Set(everything.match(/arn:aws[a-z-]*/g))).toEqual(new Set([`arn:${partition}`]));
  // https://github.com/terraform-aws-modules/terraform-aws-eks/issues/1704
  const [OpenIDConnectProviderArn] = await admin.providers();
  const { ClientIDList } = await admin.iam.getOpenIDConnectProvider({ OpenIDConnectProviderArn });
  expect(ClientIDList).toEqual(["sts.amazonaws.com"]);
});

test("in China, away from IAM's region, a tag waits for the sweep", async () => {
  const world = await aWorld({}, { region: "cn-northwest-1" });
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  expect(world.levelOf("prod", "dev")).toBeUndefined();
  await world.sweep();
  expect(world.levelOf("prod", "dev")).toBe("view");
});
