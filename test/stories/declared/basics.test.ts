import { expect, test } from "vitest";
import { HOME } from "../../support/accounts.ts";
import {
  declaring,
  enforcing,
  iamContents,
  namesIn,
  policyArn,
  READ_ONLY,
  reading,
  trusting,
} from "../../support/declared.ts";
import { MINUTE, SECOND } from "../../support/world.ts";

test("though IAM is slow to show each write, all is made, granted and removed without waiting for a sweep", async () => {
  const world = await declaring({});
  await world.createCluster("prod", { namespaces: ["web"] });
  world.sandbox.iam().lag = 10 * SECOND;
  const clusters = { name: "prod" };
  await world.deploy(
    enforcing({
      policies: { read: { document: reading("reports") } },
      roles: { api: { policies: ["read"], grants: [{ clusters, pod: "web/api", access: "view" }] } },
      users: { ada: { accessKey: true, loginProfile: true } },
      groups: { staff: { users: ["ada"], policies: ["read"] } },
      nodePools: { gpu: { clusters } },
    }),
  );
  await world.advance(2 * MINUTE);
  expect(await iamContents(world.iam)).toMatchObject({
    policies: { read: { versions: ["v1"] } },
    roles: { api: { policies: [policyArn("read")] } },
    users: { ada: { groups: ["staff"] } },
    profiles: { "us-east-1-gpu": { role: "us-east-1-gpu" } },
  });
  expect(await world.answers()).toEqual([
    "api view: granted InPlace",
    "api web/api: granted InPlace",
    "us-east-1-gpu linux: granted InPlace",
  ]);

  await world.deploy(enforcing({}));
  await world.advance(2 * MINUTE);
  expect([await namesIn(world.iam), await world.answers(), await world.findings()]).toEqual([[], [], []]);
});

test("a change by hand is undone on its event, but a request by tag and the response to an incident are left", async () => {
  const world = await declaring({ roles: { api: { tags: { team: "web" } } }, users: { ada: {} } });
  const { iam } = world;
  const quarantine = "arn:aws:iam::aws:policy/AWSCompromisedKeyQuarantineV3";
  const revoking = { Statement: [{ Effect: "Deny", Action: "*", Resource: "*" }] };
  const put = (holder, document) => ({
    ...holder,
    PolicyName: "AWSRevokeOlderSessions",
    PolicyDocument: JSON.stringify(document),
  });
  await iam.attachRolePolicy({ RoleName: "api", PolicyArn: READ_ONLY });
  await iam.putRolePolicy(put({ RoleName: "api" }, revoking));
  await world.tagRole("api", { team: "mine", extra: "1", "lanyard/access/prod": "view" });
  await iam.attachUserPolicy({ UserName: "ada", PolicyArn: quarantine });
  await iam.putUserPolicy(put({ UserName: "ada" }, reading("*")));
  await world.drain();

  const { roles, users } = await iamContents(iam);
  expect([roles.api.policies, roles.api.inline]).toEqual([[], { AWSRevokeOlderSessions: revoking }]);
  expect(roles.api.tags).toEqual({ team: "web", "lanyard/access/prod": "view" });
  expect([users.ada.policies, users.ada.inline]).toEqual([[quarantine], {}]);

  await world.deploy(enforcing({}));
  expect(await namesIn(iam)).toEqual([]);
});

test("roles may trust each other, and a trusted role that is made again is trusted again", async () => {
  const arnOf = (name) => `arn:aws:iam::${HOME}:role/lanyard/${name}`;
  const trustIn = (name) => ({
    trust: { Statement: { Effect: "Allow", Principal: { AWS: arnOf(name) }, Action: "sts:AssumeRole" } },
  });
  const world = await declaring({ roles: { a: trustIn("b"), b: trustIn("a") } });
  const trusted = async () =>
    Object.values((await iamContents(world.iam)).roles)
      .flatMap(({ trust }) => trust.Statement[0].Principal.AWS)
      .sort();
  await world.settle();
  expect(await trusted()).toEqual([arnOf("a"), arnOf("b")]);

  await world.iam.deleteRole({ RoleName: "b" });
  await world.sweep();
  expect([await trusted(), await world.findings()]).toEqual([[arnOf("a"), arnOf("b")], []]);
});

test("an unchanged account costs three paged lists, however much is declared", async () => {
  const many = (prefix, item) => Object.fromEntries([1, 2, 3].map((n) => [prefix + n, item]));
  const policies = ["p1"];
  const world = await declaring({
    policies: many("p", { document: reading("reports") }),
    roles: many("r", { trust: trusting("ec2"), policies }),
    users: many("u", { policies }),
    groups: many("g", { users: ["u1"], policies }),
    nodePools: many("n", {}),
  });
  await world.settle();
  const calls = await world.callsDuring(() => world.sweep());
  expect(calls.flatMap(({ service, action }) => (service === "iam" && !/OpenID/.test(action) ? action : []))).toEqual([
    "GetAccountAuthorizationDetails",
    "ListRoles",
    "ListInstanceProfiles",
  ]);
});
