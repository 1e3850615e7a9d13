import { expect, test } from "vitest";
import { DENIED, HOME, MEMBER, THIRD } from "../../support/accounts.ts";
import { joinUnit, leaveOrganization, ORGANIZATION, setAccountState, UNIT } from "../../support/organization.ts";
import { loseTable } from "../../support/table.ts";
import { aWorld, byLanyard, configOf, HOUR, MINUTE } from "../../support/world.ts";

const MANAGEMENT = "123456789012";
const [BELOW, BESIDE] = ["ou-ab12-33334444", "ou-ab12-55556666"];
const ALLOW = [{ principals: ["role/*", `${MEMBER}:role/*`], clusters: { name: "*" }, access: ["edit"] }];
const FILE = { organization: ORGANIZATION, allow: ALLOW };

const isListing = (call) => call.service === "organizations";
const statesIn = async (world) =>
  Object.fromEntries((await world.status()).accounts.map(({ id, state }) => [id, state]));
const aboutAccounts = async (world) =>
  (await world.findings()).filter(({ reason }) => /^(Account|Organization)/.test(reason));
const failedChecks = async (world) => (await world.json("doctor")).checks.filter(({ ok }) => !ok);
const guestLevel = (world) => world.sandbox.levelOf(world.cluster("hub"), { account: MEMBER, role: "guest" });

/** MEMBER is enrolled. Its role dev may view its cluster prod, and its role guest the cluster hub in Lanyard's account. */
async function aWorldWithMember(config = FILE) {
  const world = await aWorld(config);
  const member = config.organization ? joinUnit(world, MEMBER) : world.as({ account: MEMBER });
  await world.createCluster("hub");
  await world.createCluster("prod", { admin: member });
  await world.advance(MINUTE);
  await member.createRole("dev", { "lanyard/access/prod": "view" });
  await member.createRole("guest", { [`lanyard/access/${HOME}:hub`]: "view" });
  await world.settle();
  expect([member.levelOf("prod", "dev"), guestLevel(world)]).toEqual(["view", "view"]);
  return { world, member };
}

test("accounts in and below the unit are enrolled with no deploy, through the roles and regions that the file names", async () => {
  const listRole = `arn:aws:iam::${MANAGEMENT}:role/lanyard-list`;
  const [excepted, outside] = ["999988887777", "222233334444"];
  const organization = { ...ORGANIZATION, except: [excepted], listRole, role: "platform/eks", regions: ["eu-west-1"] };
  const world = await aWorld({ organization });
  world.sandbox.organization.addUnit(BELOW, UNIT);
  world.sandbox.organization.addUnit(BESIDE);
  for (const [account, unit] of [
    [MEMBER, BELOW],
    [excepted, UNIT],
    [outside, BESIDE],
    [HOME, UNIT],
  ]) {
    joinUnit(world, account, { unit });
  }
  const member = world.as({ account: MEMBER, region: "eu-west-1" });
  await world.createCluster("prod", { admin: member });
  await member.createRole("dev", { "lanyard/access/prod": "view" });
  expect((await world.json("plan")).changes, "before any sweep has listed it").toContainEqual(
    expect.objectContaining({ action: "create", key: member.roleArn("dev") }),
  );

  const calls = await world.callsDuring(() => world.advance(MINUTE));
  expect(member.levelOf("prod", "dev"), "its first event is enough").toBe("view");
  expect(await statesIn(world)).toEqual({ [MEMBER]: "enrolled" });
  expect(new Set(calls.flatMap(({ input }) => input.RoleArn ?? []))).toEqual(
    new Set([`arn:aws:iam::${MEMBER}:role/platform/eks`]),
  );

  await member.tagRole("dev", { "lanyard/access/prod": "edit" });
  await member.tagRole("eks", { "lanyard/access/prod": "view" });
  await world.drain();
  expect(await world.answers()).toEqual(["dev edit: granted InPlace", "eks view: denied OwnRole"]);
  expect(await failedChecks(world)).toEqual([]);
  expect((await world.json(`explain ${MEMBER}:role/dev prod`)).clusters[0].requests).toHaveLength(1);
});

test("a file without organization makes no call for it", async () => {
  const world = await aWorld({ accounts: [{ id: MEMBER }] });
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.sweep();
  for (const command of ["status", "plan", "doctor"]) await world.cli(command);
  expect(
    world.sandbox.calls.filter((call) => /organizations/.test(call.service + JSON.stringify(call.input.Key))),
  ).toEqual([]);
  expect(await world.status()).not.toHaveProperty("accounts");
});

test("sixty accounts share one statement of the bus, which refuses an outsider", async () => {
  const world = await aWorld(FILE);
  const accounts = Array.from({ length: 60 }, (_, index) => String(500_000_000_000 + index));
  const [first, last] = [accounts.map((id) => joinUnit(world, id))[0], world.as({ account: accounts.at(-1) })];
  await world.sweep();
  expect(await statesIn(world)).toEqual(Object.fromEntries(accounts.map((id) => [id, "enrolled"])));
  const { policy } = world.sandbox.buses.bus({ ...world.sandbox, name: "lanyard-production" });
  expect(JSON.parse(policy).Statement).toHaveLength(1);

  leaveOrganization(world, first.account);
  for (const admin of [first, last]) await admin.createRole("dev", { "lanyard/access/prod": "view" });
  const queued = [...world.backend.queue("events").messages.values()];
  expect(queued.map(({ body }) => JSON.parse(body).account)).toEqual([last.account]);
});

test("an account is pending until it is active and has its role, and raises no alarm", async () => {
  const world = await aWorld(FILE);
  const member = joinUnit(world, MEMBER, { stack: false });
  joinUnit(world, THIRD);
  setAccountState(world, THIRD, "PENDING_ACTIVATION");
  await world.createCluster("prod", { admin: member });
  await member.createRole("dev", { "lanyard/access/prod": "view" });
  await world.advance(HOUR);
  expect(await statesIn(world)).toEqual({ [MEMBER]: "pending", [THIRD]: "pending" });
  expect((await world.findings()).map(({ reason, message }) => `${reason} ${message}`)).toEqual([
    expect.stringMatching(`^AccountPending .*${MEMBER}:role/lanyard-production-account cannot be assumed yet`),
    expect.stringMatching("^AccountPending .*PENDING_ACTIVATION"),
  ]);
  expect((await failedChecks(world)).map(({ check }) => check)).toEqual([`account ${MEMBER}`, `account ${THIRD}`]);
  expect([world.metric("PassFailed"), (await world.cli("plan")).code]).toEqual([[], 0]);
  expect(world.metric("SweepAgeSeconds").at(-1)).toBeLessThanOrEqual(15 * 60);

  joinUnit(world, MEMBER);
  setAccountState(world, THIRD, "ACTIVE");
  await world.sweep();
  expect([member.levelOf("prod", "dev"), await aboutAccounts(world)]).toEqual(["view", []]);
});

test("a failed listing is unknown, and one unit's failure holds up no other", async () => {
  const { world, member } = await aWorldWithMember();
  const relent = world.sandbox.fail(isListing, DENIED);
  await world.advance(HOUR);
  await member.tagRole("dev", { "lanyard/access/prod": "edit" });
  await world.drain();
  expect([member.levelOf("prod", "dev"), guestLevel(world)]).toEqual(["edit", "view"]);
  expect(await aboutAccounts(world)).toMatchObject([{ reason: "OrganizationNotListed" }]);
  expect(await failedChecks(world)).toMatchObject([{ check: "organization" }]);
  expect((await world.cli("plan")).code).toBe(1);
  expect(world.metric("SweepAgeSeconds").at(-1)).toBeGreaterThan(45 * 60);
  relent();

  joinUnit(world, THIRD);
  await world.deploy({ ...FILE, organization: { ...ORGANIZATION, units: ["ou-ab12-00000000", UNIT] } });
  expect(await statesIn(world)).toEqual({ [MEMBER]: "enrolled", [THIRD]: "enrolled" });
  expect(await aboutAccounts(world)).toMatchObject([{ resource: "ou-ab12-00000000" }]);

  await world.deploy({ ...FILE, organization: { ...ORGANIZATION, id: "o-0000000000" } });
  expect(await aboutAccounts(world)).toMatchObject([{ message: expect.stringContaining(`is in ${ORGANIZATION.id}`) }]);
});

test("an account that moves while it is being listed does not depart", async () => {
  const { world } = await aWorldWithMember();
  world.sandbox.organization.addUnit(BELOW, UNIT);
  joinUnit(world, MEMBER, { unit: BELOW });
  world.sandbox.intercept((call, proceed) => {
    if (call.input.ParentId === BELOW) joinUnit(world, MEMBER);
    return proceed();
  });
  await world.sweep();
  expect([await statesIn(world), guestLevel(world)]).toEqual([{ [MEMBER]: "enrolled" }, "view"]);
});

test("an account that moves from accounts to organization loses nothing while the first listing fails", async () => {
  const { world, member } = await aWorldWithMember({ accounts: [{ id: MEMBER }], allow: ALLOW });
  const relent = world.sandbox.fail(isListing, DENIED);
  const writes = await world.writesDuring(async () => {
    await world.deploy(FILE);
    joinUnit(world, MEMBER);
    await world.sweep();
    expect(await statesIn(world)).toEqual({ [MEMBER]: "unknown" });
    relent();
    await world.sweep();
  });
  expect([writes, await statesIn(world)]).toEqual([[], { [MEMBER]: "enrolled" }]);
  expect([member.levelOf("prod", "dev"), guestLevel(world)]).toEqual(["view", "view"]);
});

test("a unit that leaves the file is granted nothing more, even before the next listing", async () => {
  const { world, member } = await aWorldWithMember();
  world.sandbox.organization.addUnit(BESIDE);
  world.sandbox.fail(isListing, DENIED);
  await world.deploy({ ...FILE, organization: { ...ORGANIZATION, units: [BESIDE] } });
  await member.tagRole("dev", { "lanyard/access/prod": "edit" });
  await world.sweep();
  expect(member.levelOf("prod", "dev")).toBe("view");
});

test("a departed account's access is listed, still expires, and can be cleaned up", async () => {
  const { world, member } = await aWorldWithMember();
  await member.createRole("temp", { "lanyard/access/prod": `edit until=${world.in(HOUR)}` });
  await world.createCluster("old", { admin: member });
  await member.tagRole("dev", { "lanyard/access/old": "view" });
  await world.settle();
  leaveOrganization(world, MEMBER);
  // New functions, which hold no session from before.
  await world.deploy(FILE);
  await world.sweep();
  await member.eks.deleteCluster({ name: "old" });
  await world.sweep();
  const leftBehind = async () =>
    (await aboutAccounts(world)).map(({ reason, message }) => [reason, message.split(": ")[1]]);
  const has = (role, word) => `${MEMBER}:role/${role} has ${word} on ${MEMBER}:us-east-1:prod`;
  expect(await leftBehind()).toEqual([["AccountDeparted", `${has("dev", "view")}; ${has("temp", "edit")}.`]]);
  expect(guestLevel(world), "its roles lose what their tags gave them elsewhere").toBeUndefined();

  await world.advance(HOUR);
  expect(["dev", "temp"].map((role) => member.levelOf("prod", role))).toEqual(["view", undefined]);
  expect(await leftBehind()).toEqual([["AccountDeparted", `${has("dev", "view")}.`]]);

  await member.untagRole("dev", "lanyard/access/prod");
  await member.untagRole("guest", `lanyard/access/${HOME}:hub`);
  await world.deploy({ ...FILE, accounts: [{ id: MEMBER }] });
  await world.deploy(FILE);
  expect([member.levelOf("prod", "dev"), await leftBehind()]).toEqual([undefined, []]);
});

test("an account that the file comes to leave out is reported until its access is handed over", async () => {
  const { world, member } = await aWorldWithMember();
  await world.deploy({ ...FILE, organization: { ...ORGANIZATION, except: [MEMBER] } });
  await world.sweep();
  expect([await statesIn(world), await aboutAccounts(world)]).toMatchObject([
    { [MEMBER]: "excepted" },
    [{ reason: "AccountDeparted" }],
  ]);
  expect(await world.cli("release prod --force")).toMatchObject({ code: 0 });
  await world.sweep();
  expect([member.levelOf("prod", "dev"), await aboutAccounts(world)]).toEqual(["view", []]);
});

test("a suspended account is left alone, and what expired meanwhile goes when it is back", async () => {
  const { world, member } = await aWorldWithMember();
  await member.createRole("temp", { "lanyard/access/prod": `edit until=${world.in(HOUR)}` });
  await world.settle();
  setAccountState(world, MEMBER, "SUSPENDED");
  await world.advance(35 * MINUTE);
  const calls = await world.callsDuring(() => world.advance(HOUR));
  expect(calls.filter((call) => byLanyard(call) && call.account === MEMBER)).toEqual([]);
  expect(await aboutAccounts(world)).toMatchObject([
    { reason: "AccountSuspended", message: expect.stringContaining("role/temp has edit") },
  ]);
  expect((await world.cli("plan")).code).toBe(0);

  setAccountState(world, MEMBER, "ACTIVE");
  await world.sweep();
  expect([member.levelOf("prod", "dev"), member.levelOf("prod", "temp")]).toEqual(["view", undefined]);
  await world.sweep();
  expect([guestLevel(world), await world.findings()]).toEqual(["view", []]);
});

test("recover lists the accounts again, and says so when it cannot", async () => {
  const { world, member } = await aWorldWithMember();
  await loseTable(world);
  const relent = world.sandbox.fail(isListing, DENIED);
  expect(await world.cli("recover")).toMatchObject({ code: 1, stderr: expect.stringContaining("could not be listed") });
  relent();
  const letIn = world.sandbox.fail(({ action }) => action === "AssumeRole", DENIED);
  expect([(await world.cli("recover")).code, guestLevel(world)], "nor revokes what it cannot read").toEqual([
    1,
    "view",
  ]);
  letIn();
  expect(await world.json("recover")).toMatchObject({ failures: [] });
  expect([member.levelOf("prod", "dev"), guestLevel(world)]).toEqual(["view", "view"]);

  await member.untagRole("dev", "lanyard/access/prod");
  await world.settle();
  expect(member.levelOf("prod", "dev")).toBeUndefined();
});

test("uninstall revokes in enrolled and departed accounts alike", async () => {
  const { world, member } = await aWorldWithMember();
  const third = joinUnit(world, THIRD);
  await world.createCluster("lab", { admin: third });
  await third.createRole("dev", { "lanyard/access/lab": "view" });
  leaveOrganization(world, MEMBER);
  await world.sweep();
  expect(third.levelOf("lab", "dev")).toBe("view");
  expect(await world.cli("uninstall --revoke")).toMatchObject({ code: 0 });
  expect([member.levelOf("prod", "dev"), third.levelOf("lab", "dev")]).toEqual([undefined, undefined]);
});

test("sync enrols a whole organization with nothing deployed", async () => {
  const file = { organization: { id: ORGANIZATION.id } };
  const world = await aWorld(file, { deployed: false });
  world.backend.makeRoles(configOf(file));
  const member = joinUnit(world, MEMBER, { unit: world.sandbox.organization.root });
  await world.createCluster("prod", { admin: member });
  await member.createRole("dev", { "lanyard/access/prod": "view" });
  expect(await world.cli("sync --create-table")).toMatchObject({ code: 0 });
  expect(member.levelOf("prod", "dev")).toBe("view");
});
