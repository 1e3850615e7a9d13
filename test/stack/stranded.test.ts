import { expect, test } from "vitest";
import { EXISTING_TABLE } from "../support/stack/files.ts";
import { attempt } from "../support/stack/synth.ts";
import { aWorld, configOf } from "../support/world.ts";

test("a file that would strand access stops the deploy, unless that is allowed", async () => {
  const { sandbox } = await aWorld({ iam: { mode: "enforce", users: { auditor: {} } } });
  const where = { table: EXISTING_TABLE, sandbox };
  const { error, resources } = await attempt(configOf(), where);
  expect([error, resources]).toEqual([expect.stringMatching(/would go on working:\n {2}user auditor\n/), []]);
  expect((await attempt(configOf(), { ...where, args: { allowStranded: true } })).error).toBeUndefined();
});
