/** Taking something out of the file must not take away the means to clean up after it. */

import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { aWorld, configOf } from "../../support/world.ts";

const rule = (name) => ({ principals: ["role/api"], clusters: { name }, irsa: ["web/*"] });
const people = { principals: ["role/**"], clusters: { name: "*" }, access: ["view"] };
const clusters = [{ match: { name: "*" }, mode: "enforce", oidc: true, createServiceAccounts: true }];

async function strandedBy(world, config) {
  world.write("next.yaml", configOf(config));
  const { stranded } = await world.json("validate next.yaml --deployed");
  return stranded.map(({ kind, key }) => `${kind} ${key.replace(/.*\//, "")}`);
}

test("a rule may go only once its trust has, and plan and the export say so", async () => {
  const world = await aWorld({ clusters, allow: [people, rule("*")] });
  await world.createCluster("prod", { namespaces: ["web"] });
  await world.createRole("api", { "lanyard/irsa/prod": "web/api" });
  await world.settle();
  await world.cli("export terraform");
  expect(await strandedBy(world, { clusters, allow: [rule("*")] })).toEqual([]);

  const without = { clusters, allow: [people] };
  world.write("lanyard.yaml", configOf(without));
  const refusal = { code: 1, stderr: expect.stringContaining("trust-policy role/api\n    First: Keep its rule") };
  expect(await world.cli("plan")).toMatchObject(refusal);
  expect(await world.cli("export terraform")).toMatchObject(refusal);

  await world.deploy({ clusters, allow: [people, rule("none")] });
  await world.settle();
  world.write("lanyard.yaml", configOf(without));
  expect([(await world.json("plan")).stranded, (await world.cli("export terraform")).code]).toEqual([[], 0]);
  expect(JSON.stringify(await world.trustOf("api"))).not.toContain("web:api");
});

test("the iam section, its path and an account may go only once they are empty", async () => {
  const iam = { mode: "enforce", users: { auditor: {} } };
  const accounts = [{ id: MEMBER }];
  const world = await aWorld({ iam, accounts });
  const member = world.as({ account: MEMBER });
  await world.createCluster("prod", { admin: member });
  await member.createRole("ops", { "lanyard/access/prod": "view" });
  await world.settle();
  expect(await strandedBy(world, { accounts })).toEqual(["user auditor"]);
  expect(await strandedBy(world, { accounts, iam: { mode: "enforce", path: "/other/" } })).toEqual(["user auditor"]);
  expect(await strandedBy(world, { iam })).toEqual(["entry ops"]);

  await member.untagRole("ops", "lanyard/access/prod");
  await world.deploy({ iam: { mode: "enforce" }, accounts });
  await world.settle();
  expect(await strandedBy(world, {})).toEqual([]);
});
