/** graph-0.1.0.jsonl is what commit 1b41b15 makes of FLEET in eu-west-1: each resource's URN and inputs. */

import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { EXISTING_TABLE, FLEET } from "../support/stack/files.ts";
import { synth } from "../support/stack/synth.ts";

const RELEASED = readFileSync(new URL("graph-0.1.0.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** The inputs that may differ, because AWS's provider changes them in place. */
const UPDATED_IN_PLACE = {
  Role: ["inlinePolicies", "managedPolicyArns"],
  Function: ["s3Key", "environment", "memorySize", "timeout"],
  EventRule: ["eventPattern"],
  QueuePolicy: ["policy"],
  Dashboard: ["dashboardBody"],
  // The exception: SST uploads code under its hash, so every deploy of new code makes a new object.
  BucketObjectv2: ["key", "source"],
};

const region = "eu-west-1";
const shortName = (urn) => urn.split("::").at(-1);

/** What Pulumi would do to the released stack, other than update it or add to it. */
function damageBy({ resources }) {
  return RELEASED.flatMap(({ urn, inputs }) => {
    const heirs = resources.filter((resource) => [resource.urn, ...resource.aliases].includes(urn));
    if (heirs.length !== 1) return `${shortName(urn)} ${heirs.length === 0 ? "deleted" : "claimed twice"}`;
    const [heir] = heirs;
    return Object.keys({ ...inputs, ...heir.inputs })
      .filter((key) => !UPDATED_IN_PLACE[heir.kind]?.includes(key) && !isDeepStrictEqual(inputs[key], heir.inputs[key]))
      .map((key) => `${shortName(urn)} has another ${key}`);
  });
}

test.concurrent("this repository's app replaces nothing, and takes only its statements off the default bus", async () => {
  const stack = await synth(FLEET, { region, table: EXISTING_TABLE });
  expect(damageBy(stack)).toEqual(["Accept444455556666 deleted", "Accept777788889999 deleted"]);
});

test.concurrent("with keepOnDefaultBus, an app of the user's own deletes nothing either", async () => {
  const args = { keepOnDefaultBus: ["444455556666", "777788889999"] };
  expect(damageBy(await synth(FLEET, { region, args, table: EXISTING_TABLE }))).toEqual([]);
});

test.concurrent("in another app it answers to no name but its own", async () => {
  const { resources } = await synth(FLEET, { region, args: {}, appName: "shop" });
  expect(resources.flatMap(({ aliases }) => aliases).filter((urn) => !urn.includes("::Lanyard"))).toEqual([]);
  expect(resources.map(({ id }) => id).filter((id) => !id.startsWith("Lanyard"))).toEqual(["LambdaEncryptionKey"]);
  expect(resources.filter(({ imported }) => imported)).toEqual([]);
});

test.concurrent("a table that `sync --create-table` left is taken over, and given what it lacks", async () => {
  const stack = await synth("version: 1", { table: EXISTING_TABLE });
  expect(stack.all("Table")).toMatchObject([
    { imported: "lanyard-production", retained: true, ttl: { enabled: true }, pointInTimeRecovery: { enabled: true } },
  ]);
});

test.concurrent("with existingTable the table is only used", async () => {
  const stack = await synth("version: 1", { table: EXISTING_TABLE, args: { existingTable: true } });
  expect(stack.all("Table")).toEqual([]);
  expect(JSON.stringify(stack.statementsOf("tick"))).toContain("table/lanyard-production");
});
