import { expect, test } from "vitest";
import { accountIds, ELEVATION, EXISTING_TABLE, namingRoles } from "../support/stack/files.ts";
import { attempt, synth } from "../support/stack/synth.ts";

test.concurrent.each([
  ["a misspelt key", "version: 1\n\nclusterz: []\n", {}, /^lanyard\.yaml:3: .*clusterz.*clusters/],
  ["no file", undefined, {}, /^There is no lanyard\.yaml/],
  [
    "a region of another partition",
    "version: 1\nregions: [cn-north-1]",
    {},
    /^lanyard\.yaml:2: cn-north-1 is in another partition/,
  ],
  [
    "an alarm topic in another region",
    "version: 1\ndeploy:\n  alarmTopic: arn:aws:sns:eu-west-1:111122223333:alarms",
    {},
    /^lanyard\.yaml:3: The alarm topic must be in us-east-1/,
  ],
  ["a stage too long for AWS's names", "version: 1", { stage: "s".repeat(40) }, /at most 39 characters/],
  [
    "a policy too large for IAM",
    namingRoles(700),
    {},
    /^The reconcile role would need [\d,]+ characters of policy, which is more than IAM's/,
  ],
  [
    "more accounts than the bus's policy holds",
    JSON.stringify({ version: 1, accounts: accountIds(310).map((id) => ({ id })) }),
    {},
    /^The bus would need a policy of [\d,]+ characters to name 310 accounts, and EventBridge allows 10,240\./,
  ],
  [
    "more accounts than the policy of elevate holds",
    JSON.stringify({ version: 1, elevation: ELEVATION, accounts: accountIds(100).map((id) => ({ id })) }),
    {},
    /^The function elevate would need a policy of over 20,480 characters, .* to name 100 accounts\./,
  ],
  ["existingTable with no table", "version: 1", { args: { existingTable: true } }, /lanyard-production cannot be read/],
  [
    "a table of that name with other keys",
    "version: 1",
    { table: { ...EXISTING_TABLE, hashKey: "id" } },
    /^The table lanyard-production exists, and is not Lanyard's/,
  ],
])("%s stops the deploy before anything is made", async (_, file, where, message) => {
  const { error, resources } = await attempt(file, where);
  expect(error).toMatch(message);
  expect(resources).toEqual([]);
});

test("the longest stage gives names that AWS accepts", async () => {
  const stack = await synth("{ version: 1, regions: [eu-west-1] }", { stage: "s".repeat(39) });
  const named = ["Role", "EventRule", "Function", "Schedule"].flatMap(stack.all);
  expect(Math.max(...named.map(({ name }) => name.length))).toBe(64);
});

test("the file's warnings are shown, with their lines", async () => {
  const file = 'version: 1\nallow:\n  - { principals: ["role/**"], clusters: { name: "*" }, access: [cluster-admin] }';
  expect((await synth(file)).warnings).toMatch(/^lanyard\.yaml:3: /m);
});
