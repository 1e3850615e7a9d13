import { EventBridge } from "@aws-sdk/client-eventbridge";
import { expect, test } from "vitest";
import { HOME, MEMBER } from "../../support/accounts.ts";
import { aWorld } from "../../support/world.ts";

const RoleName = "lanyard-production-account";
const allowing = (path) => ({
  accounts: [{ id: MEMBER }],
  allow: [{ principals: [`role/${path}/*`], clusters: { name: "*" }, pod: ["*/*"] }],
});

test("an account whose role is older than the file is a finding, until it is enrolled again", async () => {
  const world = await aWorld(allowing("web"));
  const { iam } = world.as({ account: MEMBER });
  const outdated = async () => {
    await world.sweep();
    return (await world.findings()).flatMap(({ reason, resource }) =>
      reason === "AccountRoleOutdated" ? resource : [],
    );
  };
  const arn = `arn:aws:iam::${MEMBER}:role/${RoleName}`;
  const { Tags } = (await iam.getRole({ RoleName })).Role;

  // The sandbox enrols the account again at each deploy, so the old tag is put back.
  await world.deploy({ ...allowing("web"), sweep: { maxRemovals: 3 } });
  await iam.tagRole({ RoleName, Tags });
  expect(await outdated()).toEqual([]);
  await world.deploy(allowing("search"));
  await iam.tagRole({ RoleName, Tags });
  expect(await outdated()).toEqual([arn]);
  expect((await world.cli("status")).stdout).toContain("lanyard init account");

  await world.deploy(allowing("search"));
  expect(await outdated()).toEqual([]);
  await iam.untagRole({ RoleName, TagKeys: Tags.map(({ Key }) => Key) });
  expect(await outdated()).toEqual([arn]);
});

test("an account's events come by Lanyard's own bus, and only while it is in the file", async () => {
  const world = await aWorld(allowing("web"));
  const member = world.as({ account: MEMBER });
  const queued = async (name) => {
    await member.createRole(name);
    const { size } = world.backend.queue("events").messages;
    await world.drain();
    return size;
  };
  // Someone else's statement on the default bus is neither needed nor disturbed.
  const permission = { StatementId: "theirs", Action: "events:PutEvents", Principal: "999988887777" };
  await new EventBridge(world.sandbox.clientConfig()).putPermission(permission);
  const defaultPolicy = () => world.sandbox.buses.bus({ account: HOME, region: world.region }).policy;
  const before = defaultPolicy();
  expect(await queued("first")).toBe(1);

  await world.deploy({});
  expect(await queued("second")).toBe(0);
  expect(defaultPolicy()).toBe(before);
});
