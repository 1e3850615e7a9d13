import { expect, test } from "vitest";
import { declaring, enforcing, iamContents, keysIn, policyArn, reading, trusting } from "../../support/declared.ts";
import { findingsOf } from "../../support/status.ts";

test("a rename, a move and a new description are refused, and what was made goes on working", async () => {
  const grants = [{ clusters: { name: "prod" }, access: "view", pod: "web/api" }];
  const iam = {
    policies: { read: { document: reading("reports") } },
    roles: { api: { trust: trusting("ec2"), policies: ["read"], grants } },
    users: { ada: { accessKey: true } },
    groups: { staff: { users: ["ada"] } },
    nodePools: { gpu: { clusters: { name: "prod" } } },
  };
  const world = await declaring(iam);
  await world.createCluster("prod", { namespaces: ["web"] });
  await world.settle();
  const standing = await findingsOf(world);
  const refusals = async () => (await world.findings()).filter(({ reason }) => reason === "NotInPlace");
  const changeTo = (change) =>
    world.writesDuring(async () => {
      await world.deploy(enforcing({ ...iam, ...change }));
      await world.settle();
    });

  expect(await changeTo({ prefix: "team-" })).toEqual([]);
  expect((await refusals()).map(({ message }) => /made as (\S+),.* to (\S+)/.exec(message).slice(1)).sort()).toEqual([
    ["ada", "team-ada"],
    ["api", "team-api"],
    ["read", "team-read"],
    ["staff", "team-staff"],
    ["us-east-1-gpu", "us-east-1-team-gpu"],
  ]);
  expect((await world.json("plan")).changes).toEqual([]);

  expect(await changeTo({ path: "/moved/" })).toEqual([]);
  expect((await refusals()).map(({ message }) => message)).toEqual(
    Array(6).fill(expect.stringContaining("cannot move it to /moved/")),
  );
  expect([world.levelOf("prod", "api"), world.roleOfPod("prod", "web/api")]).toEqual([
    "view",
    world.roleArn("lanyard/api"),
  ]);

  const described = { read: { description: "New", document: reading("less") } };
  expect(await changeTo({ policies: described })).toEqual(["CreatePolicyVersion"]);
  expect(await refusals()).toMatchObject([
    { resource: "policy/read", message: expect.stringContaining("description") },
  ]);

  const rekeyed = {
    policies: { read: { document: reading("less") } },
    roles: { web: { ...iam.roles.api, name: "api" } },
  };
  expect(await changeTo(rekeyed)).toEqual([]);
  expect(await findingsOf(world)).toEqual(standing);
});

test("a name that someone else holds is a conflict: it is not changed, attached, joined, granted or deleted", async () => {
  const world = await declaring({});
  await world.createCluster("prod");
  const Path = "/lanyard/";
  const staging = { "lanyard/owner": `${world.account}:us-east-1:staging claim=0123456789abcdef` };
  await world.createRole("lanyard/API");
  await world.createRole("us-east-1-gpu");
  await world.createRole("lanyard/staged", staging);
  await world.createRole("lanyard/us-east-1-staged", staging);
  await world.iam.createPolicy({ Path, PolicyName: "read", PolicyDocument: JSON.stringify(reading("*")) });
  await world.iam.createUser({ Path, UserName: "ada" });
  await world.iam.createGroup({ Path, GroupName: "staff" });
  const theirs = await iamContents(world.iam);
  const clusters = { name: "prod" };

  await world.deploy(
    enforcing({
      policies: { read: { document: reading("reports") }, logs: { document: reading("logs") } },
      roles: {
        api: { trust: trusting("ec2"), grants: [{ clusters, access: "view" }] },
        staged: { grants: [{ clusters, access: "cluster-admin" }] },
      },
      users: { ada: { accessKey: true }, bob: { policies: ["read", "logs"] } },
      groups: { staff: { users: ["bob"] }, readers: { users: ["ada", "bob"] } },
      nodePools: { gpu: { clusters }, staged: { clusters } },
    }),
  );
  await world.settle();
  expect((await findingsOf(world)).filter((one) => one.startsWith("NotOwned"))).toEqual(
    [
      "group/staff",
      "policy/read",
      "role/api",
      "role/staged",
      "role/us-east-1-gpu",
      "role/us-east-1-staged",
      "user/ada",
    ].map((name) => `NotOwned ${name}`),
  );
  const contents = await iamContents(world.iam);
  expect(contents).toMatchObject(theirs);
  expect(contents.users.bob).toMatchObject({ policies: [policyArn("logs")], groups: ["readers"] });
  expect([contents.profiles, await keysIn(world.iam, "ada")]).toEqual([{}, []]);
  expect((await world.entriesOf("prod")).filter((arn) => /API|gpu|staged/.test(arn))).toEqual([]);

  await world.deploy(enforcing({}));
  expect(await iamContents(world.iam)).toEqual(theirs);
  expect(await findingsOf(world)).toEqual([]);
});

test("nothing is allowed ahead of a Deny that could not be made", async () => {
  const denying = { Statement: { ...reading("payroll").Statement[0], Effect: "Deny" } };
  const policies = { logs: { document: reading("logs") }, all: { document: reading("*") } };
  const world = await declaring({ policies, roles: { api: { policies: ["logs"] } } });
  const attached = async () => {
    const { roles, users } = await iamContents(world.iam);
    return [roles.api.policies, users.ada.policies, Object.keys(users.ada.inline)];
  };

  const mend = world.sandbox.fail("CreatePolicy", { code: "LimitExceeded", status: 409 });
  await world.deploy(
    enforcing({
      policies: { ...policies, fence: { document: denying } },
      roles: { api: { policies: ["all", "fence"] } },
      users: { ada: { policies: ["fence"], inlinePolicies: { all: reading("*") } } },
    }),
  );
  expect(await attached()).toEqual([[policyArn("logs")], [], []]);
  expect(await findingsOf(world)).toEqual([
    "AwaitingPolicy role/api",
    "AwaitingPolicy user/ada",
    "QuotaReached policy/fence",
  ]);

  mend();
  await world.settle();
  expect(await attached()).toEqual([[policyArn("all"), policyArn("fence")], [policyArn("fence")], ["all"]]);
  expect(await findingsOf(world)).toEqual([]);
});
