/** `grant` and `revoke` where the tag is contested, mistyped, or in another account. */

import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { aWorld } from "../../support/world.ts";

const TAG = "lanyard/access/prod";

async function withDev(value) {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("dev", { [TAG]: value });
  await world.settle();
  const tag = async () => (await world.iam.getRole({ RoleName: "dev" })).Role.Tags?.[0]?.Value;
  return { world, tag };
}

/** Lets nobody through until `count` have come. */
function barrier(count) {
  const waiting = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) >= count) for (const release of waiting) release();
    });
}

test.for([
  ["revoke dev prod admin:a", "revoke dev prod admin:b", ["view"]],
  ["revoke dev prod admin:a", "grant dev prod edit:c", ["admin:b", "edit:c", "view"]],
])("`%s` and `%s` at once both hold", async ([first, second, expected]) => {
  const { world, tag } = await withDev("view admin:a admin:b");
  const [bothHaveRead, bothHaveWritten] = [barrier(2), barrier(2)];
  world.sandbox.intercept(async ({ action }, proceed) => {
    if (action === "TagRole") await bothHaveRead();
    return proceed();
  });
  const results = await Promise.all([first, second].map((command) => world.cli(command, { wait: bothHaveWritten })));
  expect([results.map(({ code }) => code), (await tag()).split(" ").sort()]).toEqual([[0, 0], expected]);
});

test("a revocation that is undone at once does not report success", async () => {
  const { world } = await withDev("view admin:a");
  const wait = () => world.tagRole("dev", { [TAG]: "view admin:a" });
  expect(await world.cli("revoke dev prod admin:a", { wait })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("do not show the change"),
  });
});

test("revoke removes a mistyped tag that asks for nothing else, and otherwise gives advice that works", async () => {
  const { world, tag } = await withDev("edit");
  await world.tagRole("dev", { [TAG]: "view edit untill=2027-01-31" });
  await world.settle();
  const refused = await world.cli("revoke dev prod edit");
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining("That tag cannot be read") });
  expect(refused.stdout).not.toContain("Revoke that word too");

  await world.tagRole("dev", { [TAG]: "edit untill=2027-01-31" });
  await world.settle();
  expect(world.levelOf("prod", "dev")).toBe("edit");
  expect((await world.cli("revoke dev prod edit --wait")).code).toBe(0);
  expect([await tag(), world.levelOf("prod", "dev")]).toEqual([undefined, undefined]);
});

test("with an enrolled account's own credentials, grant and revoke act there", async () => {
  const world = await aWorld({ accounts: [{ id: MEMBER }] });
  const member = world.as({ account: MEMBER });
  await world.createCluster("prod", { admin: member });
  await member.createRole("ops");
  // The sandbox has one DynamoDB for all its accounts.
  const isFromMember = ({ service, account }) => service === "dynamodb" && account === MEMBER;
  world.sandbox.fail(isFromMember, { code: "ResourceNotFoundException", status: 400 });
  const asMember = (command) => world.cli(command, { client: world.sandbox.clientConfig({ account: MEMBER }) });

  expect(await asMember("grant ops prod view --wait")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No tag was changed"),
  });
  expect(await asMember("grant ops prod view")).toMatchObject({ code: 0, stderr: "" });
  await world.settle();
  expect(member.levelOf("prod", "ops")).toBe("view");
  expect((await asMember("revoke ops prod")).code).toBe(0);
  await world.settle();
  expect(member.levelOf("prod", "ops")).toBeUndefined();
});
