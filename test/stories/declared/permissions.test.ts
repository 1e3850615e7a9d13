/** The sandbox holds the functions to the stack's policy, so these show that it is enough, and no more than enough. */

import { expect, test } from "vitest";
import { enforcing, iamContents, namesIn, policyArn, READ_ONLY, reading, trusting } from "../../support/declared.ts";
import { findingsOf } from "../../support/status.ts";
import { aWorld } from "../../support/world.ts";

test("the stack may make a role only with the section, under its path and with its boundary", async () => {
  const world = await aWorld();
  const boundary = policyArn("fence", "/");
  await world.iam.createPolicy({ PolicyName: "fence", PolicyDocument: JSON.stringify(reading("*")) });
  const role = { RoleName: "trial", AssumeRolePolicyDocument: JSON.stringify(trusting("ec2")) };
  const create = (Path, PermissionsBoundary?) =>
    world.as({ role: "lanyard" }).iam.createRole({ ...role, Path, PermissionsBoundary });
  await expect(create("/teams/", boundary)).rejects.toThrow("not authorized");

  const iam = { path: "/teams/", roles: { early: { policies: [READ_ONLY] } }, users: { ada: {} } };
  await world.deploy(enforcing(iam));
  await world.deploy(
    enforcing({
      ...iam,
      boundary,
      roles: { ...iam.roles, late: { inlinePolicies: { logs: reading("logs") } } },
      users: { ada: { policies: [READ_ONLY], accessKey: true } },
      nodePools: { gpu: {} },
    }),
  );
  await world.iam.deleteRolePermissionsBoundary({ RoleName: "late" });
  await world.drain();
  const { roles, users } = await iamContents(world.iam);
  const bounded = { path: "/teams/", boundary };
  expect({ ...roles, ...users }).toMatchObject({
    early: bounded,
    late: bounded,
    ada: bounded,
    "us-east-1-gpu": bounded,
  });
  expect(await findingsOf(world)).toEqual([]);

  await expect(create("/", boundary)).rejects.toThrow("not authorized");
  await expect(create("/teams/")).rejects.toThrow("not authorized");
  await expect(create("/teams/", READ_ONLY)).rejects.toThrow("not authorized");
  await create("/teams/", boundary);

  await world.deploy(enforcing({ path: "/teams/", boundary }));
  expect(await namesIn(world.iam)).toEqual(["policies/fence", "roles/trial"]);
});
