import { expect, test } from "vitest";
import { aWorld, MINUTE } from "../../support/world.ts";

test("a request for a principal that cannot be read is pending, until it is withdrawn or can be granted", async () => {
  const world = await aWorld();
  const resourceArn = await world.createCluster("prod");
  const ask = (words) => world.eks.tagResource({ resourceArn, tags: { "lanyard/grant/role/ci": words } });
  const refuseReads = () => world.sandbox.fail("GetRole", { code: "AccessDenied", status: 403 });
  await world.createRole("ci");
  await world.settle();

  const mend = refuseReads();
  await ask("view");
  await world.settle();
  expect(await world.answers()).toEqual(["ci view: pending AccessDenied"]);

  await ask("edit");
  await world.settle();
  expect(await world.answers()).toEqual(["ci edit: pending AccessDenied"]);

  mend();
  await world.advance(5 * MINUTE);
  expect([await world.answers(), await world.findings()]).toEqual([["ci edit: granted InPlace"], []]);

  refuseReads();
  await ask("admin");
  await world.settle();
  expect(await world.answers()).toEqual(["ci admin: pending AccessDenied", "ci edit: granted InPlace"]);
  expect(world.levelOf("prod", "ci")).toBe("edit");
});
