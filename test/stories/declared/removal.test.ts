import { expect, test } from "vitest";
import {
  declaring,
  enforcing,
  iamContents,
  keysIn,
  namesIn,
  policyArn,
  READ_ONLY,
  reading,
  secretsOf,
  storedIn,
} from "../../support/declared.ts";
import { findingsOf } from "../../support/status.ts";
import { MINUTE } from "../../support/world.ts";

const read = { document: reading("reports") };

test("what is retained stays as it was, and is no longer Lanyard's", async () => {
  const retain = true;
  const world = await declaring({
    policies: { read: { ...read, retain } },
    roles: { kept: { retain, policies: ["read"] }, late: {}, observed: {}, gone: {} },
    users: { ada: { retain, accessKey: true } },
    groups: { staff: { retain, users: ["ada"] } },
    nodePools: { gpu: { retain } },
  });
  const { roles, ...rest } = await iamContents(world.iam);
  const { gone, ...retained } = roles;

  await world.deploy(enforcing({ roles: { late: { retain }, observed: {} } }));
  await world.deploy({ iam: { mode: "observe", roles: { observed: { retain } } } });
  await world.deploy(enforcing({}));
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  expect(await iamContents(world.iam)).toEqual({ ...rest, roles: retained });
  expect(await keysIn(world.iam, "ada")).toEqual([(await storedIn(secretsOf(world), "ada/accesskey")).id]);
  expect(await findingsOf(world)).toEqual([]);

  await world.deploy(enforcing({ policies: { read }, roles: { kept: {} }, groups: { staff: {} } }));
  expect(await findingsOf(world)).toEqual(["NotOwned group/staff", "NotOwned policy/read", "NotOwned role/kept"]);
});

// https://github.com/redradrat/aws-iam-operator/issues/6
test("what stands in the way of a deletion is named, holds up no other, and is not waited for in vain", async () => {
  const world = await declaring({
    policies: { read },
    roles: { api: { policies: ["read"], inlinePolicies: { logs: reading("logs") } }, free: {} },
    users: { ada: { accessKey: true }, bob: {} },
  });
  const { iam } = world;
  await iam.attachRolePolicy({ RoleName: "api", PolicyArn: READ_ONLY });
  await iam.createInstanceProfile({ InstanceProfileName: "by-hand" });
  await iam.addRoleToInstanceProfile({ InstanceProfileName: "by-hand", RoleName: "api" });
  await iam.createGroup({ GroupName: "theirs" });
  await iam.attachGroupPolicy({ GroupName: "theirs", PolicyArn: policyArn("read") });
  await iam.addUserToGroup({ GroupName: "theirs", UserName: "ada" });
  await iam.createAccessKey({ UserName: "bob" });
  await iam.createLoginProfile({ UserName: "bob", Password: "by-hand" });
  await iam.enableMFADevice({
    UserName: "bob",
    SerialNumber: "GAHT12345678",
    AuthenticationCode1: "000000",
    AuthenticationCode2: "111111",
  });

  await world.deploy(enforcing({}));
  const { roles, users } = await iamContents(iam);
  expect([Object.keys(roles), Object.keys(users)]).toEqual([["api"], ["ada"]]);
  expect([roles.api.policies, roles.api.inline, await keysIn(iam, "ada")]).toEqual([[], {}, []]);
  expect((await world.findings()).map(({ reason, message }) => `${reason}: ${message}`).sort()).toEqual([
    expect.stringMatching(/^StillInUse: .*in the group theirs/),
    expect.stringMatching(/^StillInUse: .*in the instance profile by-hand/),
    expect.stringMatching(/^StillInUse: .*attached to.* group\/theirs/),
  ]);

  await iam.removeRoleFromInstanceProfile({ InstanceProfileName: "by-hand", RoleName: "api" });
  await iam.detachGroupPolicy({ GroupName: "theirs", PolicyArn: policyArn("read") });
  await iam.removeUserFromGroup({ GroupName: "theirs", UserName: "ada" });
  await world.advance(MINUTE);
  expect([await namesIn(iam), await findingsOf(world)]).toEqual([["groups/theirs", "profiles/by-hand"], []]);
});

test("nothing is deleted when the section is gone, it only observes, its path has moved or IAM cannot be read", async () => {
  const world = await declaring({ policies: { api: read }, roles: { api: {} } });
  const after = async (config) => [await world.writesDuring(() => world.deploy(config)), await findingsOf(world)];

  expect(await after({})).toEqual([[], [`Undeclared arn:aws:iam::${world.account}:root`]]);
  expect(await after({ iam: { mode: "observe" } })).toEqual([[], ["ObserveMode policy/api", "ObserveMode role/api"]]);
  expect(await after(enforcing({ path: "/moved/" }))).toEqual([[], ["OutsidePath policy/api", "OutsidePath role/api"]]);

  const mend = world.sandbox.fail("GetAccountAuthorizationDetails");
  expect(await world.writesDuring(() => world.deploy(enforcing({})))).toEqual([]);
  mend();
  await world.advance(MINUTE);
  expect([await namesIn(world.iam), await findingsOf(world)]).toEqual([[], []]);
});
