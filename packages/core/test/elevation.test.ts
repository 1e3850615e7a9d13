import { expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { mayBeOnePerson } from "../src/elevation/people.ts";
import { canBecome, usernameOf } from "../src/elevation/username.ts";

const RULE = {
  who: "sso:Developers",
  clusters: { name: "*" },
  access: "admin:web",
  maxDuration: "2h",
  approvers: "sso:Leads",
};
const load = (change) => loadConfig(JSON.stringify({ version: 1, elevation: [{ ...RULE, ...change }] })).config;

test.each([
  [{ approvers: undefined }, "approvers: none"],
  [{ approvers: ["none", "sso:Leads"] }, "either none"],
  [{ approvers: "user/lee" }, "all permission sets, or all IAM users and groups"],
  [{ who: "role/oncall" }, "proves no person"],
  [{ access: "group:ops" }, "Name a level"],
  [{ maxDuration: "30d" }, "from 1m to 7d"],
])("a rule with %j is refused", (change, message) => {
  expect(() => load(change)).toThrow(message);
});

test("none is read in any case", () => {
  expect(load({ approvers: " None" }).elevation).toMatchObject([{ approvers: [] }]);
});

const ANA = { name: "ana@example.com", principal: "arn:aws:iam::111122223333:role/sso", principalId: "", groups: [] };

test.each([
  ["sso:{{SessionName}}", "sso:ana-example.com"],
  ["{{AccountID}}:{{SessionNameRaw}}", "111122223333:ana@example.com"],
  ["developer", undefined],
  ["", undefined],
  ["{{AccessKeyID}}:{{SessionName}}", undefined],
  ["system:node:{{SessionName}}", undefined],
])("the template %j gives %s", (template, username) => {
  expect(usernameOf(template, ANA)).toEqual(username ? { username } : { problem: expect.any(String) });
});

test("a template can become the usernames that its fixed parts allow", () => {
  const templates = [
    "sso:ana",
    "sso:{{SessionName}}",
    "{{AccountID}}:{{SessionName}}",
    "ci:{{SessionName}}",
    "sso:an",
    "sso:ana{{SessionName}}a",
  ];
  expect(templates.map((template) => canBecome(template, "sso:ana"))).toEqual([true, true, true, false, false, false]);
});

test("an IAM user who is renamed is still one person", () => {
  const user = (name, principalId) => ({
    ...ANA,
    name,
    principal: `arn:aws:iam::111122223333:user/${name}`,
    principalId,
  });
  expect(mayBeOnePerson(user("kim", "AIDAKIM"), user("kimberly", "AIDAKIM"))).toBe(true);
  expect(mayBeOnePerson(user("kim", "AIDAKIM"), user("raj", "AIDARAJ"))).toBe(false);
});
