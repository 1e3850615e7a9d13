import { expect, test } from "vitest";
import { MEMBER } from "../../support/accounts.ts";
import { DNS, DNS_POD, podRoleNames, podRoles, roleFor, withWorkloads } from "../../support/pod-roles.ts";
import { claimsIn, loseTable } from "../../support/table.ts";
import { aWorld } from "../../support/world.ts";

const FILE = withWorkloads(
  { dns: DNS },
  { kubernetesApi: false },
  { accounts: [{ id: MEMBER }], iam: { mode: "enforce" } },
);

/** The cluster prod is in Lanyard's account, and another of that name in an enrolled one. */
async function twoAccounts() {
  const world = await aWorld(FILE);
  const member = world.as({ account: MEMBER });
  await world.createCluster("prod");
  await world.createCluster("prod", { admin: member });
  await world.settle();
  const roleIds = () => [world, member].map((admin) => roleFor(admin, DNS_POD)?.id);
  expect(roleIds()).not.toContain(undefined);
  return { world, member, roleIds, ids: roleIds() };
}

test("after the table is lost no role is touched, and recover takes them back", async () => {
  const { world, member, roleIds, ids } = await twoAccounts();
  await loseTable(world);
  expect(await world.json("recover")).toMatchObject({ failures: [] });
  expect(await world.writesDuring(() => world.sweep())).toEqual([]);
  expect(roleIds()).toEqual(ids);
  expect(await world.findings()).toEqual([]);

  await member.eks.deleteCluster({ name: "prod" });
  await world.settle();
  expect([podRoleNames(world), podRoleNames(member)]).toEqual([["prod-dns"], []]);
});

test("uninstall --keep leaves the roles working and unmarked", async () => {
  const { world, member, roleIds, ids } = await twoAccounts();
  expect(await world.json("uninstall --keep")).toMatchObject({ refused: [] });
  expect(roleIds()).toEqual(ids);
  expect(JSON.stringify([podRoles(world), podRoles(member)])).not.toMatch(/lanyard\/owner|Lanyard[\da-f]{8}/);
  expect((await claimsIn(world)).join()).not.toContain("pod-role");
});

test("uninstall --revoke removes them in every account", async () => {
  const { world, member } = await twoAccounts();
  expect(await world.json("uninstall --revoke")).toMatchObject({ refused: [] });
  expect([podRoles(world), podRoles(member)]).toEqual([[], []]);
});
