import { describe, expect, test } from "vitest";
import { ACCESS, identity, mapped } from "../../support/access.ts";
import { reasonsFound } from "../../support/status.ts";
import { historyOfType, timeLimitRecords } from "../../support/table.ts";
import { aWorld, DAY, HOUR, MINUTE } from "../../support/world.ts";

const everywhere = { name: "*" };
const PARTNER = "444455556666";
const rule = (principal, access, rest = {}) => ({ principals: [principal], clusters: everywhere, access, ...rest });

describe.each(["API", "CONFIG_MAP"])("in %s mode", (mode) => {
  test("a permission set is followed when Identity Center remakes its role, and a look-alike gets nothing", async () => {
    const world = await aWorld({ allow: [rule("sso:Dev", ["edit"])] });
    await world.createCluster("prod", { mode, tags: { "lanyard/grant/sso:Dev": "edit" } });
    expect(await world.answers()).toEqual(["sso:Dev edit: pending NoMembers"]);
    const [first, second, fake] = ["a", "b", "c"].map((digit) => `AWSReservedSSO_Dev_${digit.repeat(16)}`);
    await world.createRole(`aws-reserved/sso.amazonaws.com/${first}`);
    await world.createRole(fake);
    await world.drain();
    expect([world.levelOf("prod", first), world.levelOf("prod", fake)]).toEqual(["edit", undefined]);

    await world.iam.deleteRole({ RoleName: first });
    await world.createRole(`aws-reserved/sso.amazonaws.com/eu-west-1/${second}`);
    await world.settle();
    expect(world.levelOf("prod", second)).toBe("edit");
    expect(await world.answers()).toEqual([`${second} edit: granted InPlace`]);
    expect(JSON.stringify([[...world.cluster("prod").entries.keys()], mapped(world)])).not.toContain(first);
  });

  test("an IAM group's joiners and leavers take effect by event", async () => {
    const world = await aWorld({ grants: [{ principal: "group/sre", clusters: everywhere, access: ["admin"] }] });
    await world.createCluster("prod", { mode });
    await world.iam.createGroup({ GroupName: "SRE" });
    for (const UserName of ["ann", "bob"]) {
      await world.iam.createUser({ UserName, Path: "/staff/" });
      await world.iam.addUserToGroup({ GroupName: "SRE", UserName });
    }
    await world.drain();
    const levels = () => ["ann", "bob"].map((user) => world.sandbox.levelOf(world.cluster("prod"), { user }));
    expect(levels()).toEqual(["admin", "admin"]);

    await world.iam.removeUserFromGroup({ GroupName: "SRE", UserName: "ann" });
    await world.advance(1000);
    expect(levels()).toEqual([undefined, "admin"]);
  });

  test("another account's role needs a rule that names the account, and no tag redirects the file's grant", async () => {
    const world = await aWorld({
      allow: [rule("role/**", ["view"]), rule(`${PARTNER}:role/ci/*`, ["view"])],
      grants: [{ principal: `${PARTNER}:role/deploy`, clusters: everywhere, access: ["edit"] }],
    });
    const partner = world.as({ account: PARTNER });
    for (const name of ["deploy", "ci/build", "stranger"]) await partner.createRole(name);
    const asked = ["ci/build", "stranger", "ci/deploy"].map((name) => [
      `lanyard/grant/${PARTNER}:role/${name}`,
      "view",
    ]);
    await world.createCluster("prod", { mode, tags: Object.fromEntries(asked) });

    const level = (role) => world.sandbox.levelOf(world.cluster("prod"), { account: PARTNER, role });
    // aws-auth would admit a role named build on any path.
    expect(["deploy", "build", "stranger"].map(level)).toEqual([
      "edit",
      mode === "API" ? "view" : undefined,
      undefined,
    ]);
    expect(await world.answers()).toEqual([
      mode === "API" ? "build view: granted InPlace" : "build view: pending AccountNotEnrolled",
      "deploy edit: granted InPlace",
      "deploy view: pending PrincipalNotFound",
      "stranger view: denied NotAllowed",
    ]);
  });
});

describe("maxDuration", () => {
  async function limited(limits) {
    const world = await aWorld({ allow: [rule("role/sre", ["admin"], limits)], sweep: { every: "24h" } });
    await world.createCluster("prod");
    await world.createRole("sre");
    const ask = async (duration, key = ACCESS) => {
      await world.tagRole("sre", { [key]: `admin until=${world.in(duration)}` });
      await world.settle();
    };
    return { world, ask, level: () => world.levelOf("prod", "sre") };
  }

  test("writing the tag again is recorded, and reported once it passes the limit", async () => {
    const { world, ask, level } = await limited({ maxDuration: "2h" });
    await ask(3 * HOUR);
    await world.advance(2 * HOUR);
    expect([level(), await world.answers()]).toEqual([undefined, ["sre admin: denied TooLong"]]);

    await ask(2 * HOUR);
    await world.advance(HOUR);
    expect([level(), await reasonsFound(world)]).toEqual(["admin", []]);
    await ask(2 * HOUR);
    expect(await reasonsFound(world)).toEqual(["Renewed"]);
    expect(await historyOfType(world, "renewal")).toMatchObject([
      { renewals: 1, by: expect.stringContaining(":root") },
    ]);

    await world.advance(2 * HOUR);
    expect([level(), await reasonsFound(world)]).toEqual([undefined, []]);
    await world.untagRole("sre", ACCESS);
    await world.advance(DAY);
    expect(await timeLimitRecords(world)).toEqual([]);
  });

  test("a cooldown outlasts a new tag and a new role of the same name, and then ends by itself", async () => {
    const { world, ask, level } = await limited({ maxDuration: "2h", cooldown: "30m" });
    await ask(2 * HOUR);
    await world.advance(90 * MINUTE);
    await ask(2 * HOUR);
    expect([level(), await world.answers()]).toEqual(["admin", ["sre admin: granted KeptUntilWindowEnds"]]);
    await world.advance(30 * MINUTE);
    expect(level()).toBeUndefined();

    await world.iam.deleteRole({ RoleName: "sre" });
    await world.settle();
    await world.createRole("sre");
    await ask(2 * HOUR, "lanyard/access.again/prod");
    expect([level(), await world.answers()]).toEqual([undefined, ["sre admin: denied Cooldown"]]);
    await world.advance(30 * MINUTE);
    expect(level()).toBe("admin");
  });
});

test("relabelling a cluster changes nothing until it is approved", async () => {
  const world = await aWorld({
    allow: ["dev", "prod"].map((env) => rule(`role/${env}`, ["admin"], { clusters: { tags: { env } } })),
  });
  const resourceArn = await world.createCluster("prod", { tags: { env: "prod" } });
  for (const env of ["dev", "prod"]) await world.createRole(env, { [`lanyard/access/env=${env}`]: "admin" });
  const admitted = async () => {
    await world.settle();
    return ["dev", "prod"].filter((role) => identity(world, role));
  };
  await world.eks.untagResource({ resourceArn, tagKeys: ["env"] });
  expect([await admitted(), await reasonsFound(world)]).toEqual([["prod"], ["PinnedTagChanged"]]);
  await world.eks.tagResource({ resourceArn, tags: { env: "prod" } });
  expect([await admitted(), await reasonsFound(world)]).toEqual([["prod"], []]);

  await world.eks.tagResource({ resourceArn, tags: { env: "dev" } });
  expect([await admitted(), await reasonsFound(world)]).toEqual([["prod"], ["PinnedTagChanged"]]);
  expect((await world.cli("approve prod")).code).toBe(0);
  expect([await admitted(), await reasonsFound(world)]).toEqual([["dev"], []]);
});
