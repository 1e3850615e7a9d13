import { provisionTable } from "@lanyard/cli/local/provision";
import { expect, test } from "vitest";
import { ACCESS } from "../../support/access.ts";
import { reasonsFound } from "../../support/status.ts";
import { loseTable } from "../../support/table.ts";
import { aWorld, MINUTE } from "../../support/world.ts";

async function aProdClusterThatDevMayNotUse() {
  const world = await aWorld({
    allow: [{ principals: ["role/dev"], clusters: { tags: { env: "dev" } }, access: ["admin"] }],
  });
  const resourceArn = await world.createCluster("prod", { tags: { env: "prod" } });
  await world.createRole("dev", { [ACCESS]: "admin" });
  await world.drain();
  return { world, relabel: () => world.eks.tagResource({ resourceArn, tags: { env: "dev" } }) };
}

test("pins outlive the table, so a relabelled cluster still waits for approval", async () => {
  const { world, relabel } = await aProdClusterThatDevMayNotUse();
  await loseTable(world);
  await provisionTable(world.sandbox, "production");
  const mend = world.sandbox.fail("GetParameter");
  await relabel();
  await world.advance(MINUTE);
  expect(world.levelOf("prod", "dev"), "while the copy cannot be read").toBeUndefined();

  mend();
  await world.cli("recover");
  await world.advance(MINUTE);
  expect([world.levelOf("prod", "dev"), await reasonsFound(world)]).toEqual([undefined, ["PinnedTagChanged"]]);

  await world.cli("approve prod");
  await world.settle();
  await loseTable(world);
  await world.cli("recover");
  expect([world.levelOf("prod", "dev"), await reasonsFound(world)]).toEqual(["admin", []]);
});

test("a new cluster inherits no pins from a copy that was left behind", async () => {
  const { world } = await aProdClusterThatDevMayNotUse();
  world.sandbox.fail("DeleteParameter");
  await world.eks.deleteCluster({ name: "prod" });
  await world.advance(2000);
  await world.createCluster("prod", { tags: { env: "dev" } });
  expect(world.levelOf("prod", "dev")).toBe("admin");
});
