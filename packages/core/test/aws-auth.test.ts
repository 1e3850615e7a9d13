import { AwsAuthDocument } from "@lanyard/engine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { editRows, UnsafeEdit } from "../src/documents/aws-auth/edit.ts";
import { listedRows, rowEffects } from "../src/documents/aws-auth/effect.ts";
import { entryForRow } from "../src/documents/aws-auth/migrate.ts";
import { readAwsAuth } from "../src/documents/aws-auth/read.ts";
import { layouts, mappingsIn, scenario } from "./aws-auth-layouts.ts";
import { ACCOUNT, aPrincipal } from "./support.ts";

const role = (name) => `arn:aws:iam::${ACCOUNT}:role/${name}`;
const row = (name, groups = ["g"], username = "u") => ({ arn: role(name), username, groups });

test("rows are read as the authenticator reads them", () => {
  expect(
    readAwsAuth({
      mapRoles: `- roleARN: ${role("a")}\n  Groups: [g]\n  note: ignored\n- username: no-arn\n`,
      mapUsers: '""',
      mapAccounts: '- "111122223333"\n- 012345678901\n- 000000000017',
    }),
  ).toEqual({
    mapRoles: [row("a", ["g"], ""), { arn: "", username: "no-arn", groups: [] }],
    mapUsers: [],
    mapAccounts: ["111122223333", "012345678901", "000000000017"],
  });
});

test("of a principal's rows the last in mapRoles counts, before any in mapUsers", () => {
  const list = (field, ...names) => JSON.stringify(names.map((username) => ({ [field]: role("a"), username })));
  const data = { mapRoles: list("rolearn", "first", "second"), mapUsers: list("userarn", "astray") };
  expect(new AwsAuthDocument({ metadata: {}, data }, "test").rowsFor(role("A")).at(-1).username).toBe("second");
});

test.each([
  [`- rolearn: ${role("a")}\n  groups: [system:nodes\n- rolearn: ${role("b")}\n`, 3],
  [`- rolearn: ${role("a")}\n  username: {{SessionName}}\n`, 2],
  [`rolearn: ${role("a")}\n`, 1],
  ["false", 1],
  // The authenticator reads these two, but would not once a row followed.
  ["- rolearn: a\n  \rusername: u\n", 2],
  ["- rolearn: a\n  \u2028username: u\n", 2],
  // Only the authenticator refuses these.
  ["- rolearn: a\n  groups:\n  - \tg\n", 3],
  ["- rolearn: a\n# \u001b[0m\n", 2],
  ['[{"rolearn": "role\\/a"}]', 1],
  ["- rolearn: a\n  groups: [:nodes]\n", 2],
  ["- rolearn: a\n  username: .inf\n", 2],
  ['[\n{"rolearn",: "a"}]', 2],
  ["# head\n\uFEFF- rolearn: a\n", 2],
  ["%YAML 1.2\n---\n- rolearn: a\n", 1],
  ["- rolearn: a\n---\n\u001b", 2],
])("%j is unreadable, never empty, and is not written to", (mapRoles, line) => {
  expect(readAwsAuth({ mapRoles }).mapRoles).toMatchObject({ key: "mapRoles", line });
  expect(() => editRows("mapRoles", mapRoles, [{ to: row("new") }])).toThrow(UnsafeEdit);
});

test.each([
  ["  groups: system:masters", "groups must be a list.", row("b", [], "")],
  ["  groups:\n  - system: masters\n  - g", "a group must be text.", row("b", ["", "g"], "")],
  ["  username: 12345\n  groups: [g]", "username must be text.", row("b", ["g"], "")],
  ["  username: e1234\n  groups: [10:30, 2027-01-31]", undefined, row("b", ["10:30", "2027-01-31"], "e1234")],
  ["  username: u\n  userName: other", undefined, row("b", [], "u")],
])("a row with %j costs no other row anything", (fields, problem, expected) => {
  const theirs = `- rolearn: ${role("b")}\n${fields}\n`;
  const text = `- { rolearn: "${role("a")}", username: u, groups: [g] }\n${theirs}`;
  const { mapRoles, mistake } = readAwsAuth({ mapRoles: text });
  expect(mapRoles).toEqual([row("a"), expected]);
  expect(mistake).toEqual(problem && { key: "mapRoles", line: 2, problem, partly: true });
  expect(editRows("mapRoles", text, [{ from: row("a") }])).toBe(theirs);
});

test("only the first YAML document counts, and what follows it is named and kept", () => {
  const [first, rest] = [`- { rolearn: "${role("a")}", username: u, groups: [g] }\n`, `---\n- rolearn: ${role("b")}\n`];
  expect(
    readAwsAuth({ mapRoles: `\uFEFF${first}---\n# end`, mapUsers: "``", mapAccounts: "\uFEFF- '1'\n..." }),
  ).toEqual({
    mapRoles: [row("a")],
    mapUsers: [],
    mapAccounts: ["1"],
  });
  expect(readAwsAuth({ mapRoles: first + rest })).toMatchObject({ mapRoles: [row("a")], ignored: { line: 2 } });
  expect(editRows("mapRoles", first + rest, [{ from: row("a") }])).toBe(`[]\n${rest}`);
});

test("each row gives what it says, or has a reason why it gives nothing", () => {
  const user = (name) => `arn:aws:iam::${ACCOUNT}:user/${name}`;
  const roles = [
    [role("a"), "A later row"],
    [role("A").toUpperCase(), undefined],
    [role("team/b"), "with a path"],
    [`arn:aws:sts::${ACCOUNT}:assumed-role/c/me`, "session's ARN"],
    [role("*"), "no wildcards"],
    ["c", "does not hold the ARN"],
    ["", "names no ARN"],
    [role("c").replace("aws", "aws-cn"), "partition"],
    [role("entered"), "An access entry"],
    [`arn:aws:iam::${ACCOUNT}:root`, undefined],
  ];
  const users = [
    [role("a"), "under mapRoles"],
    [role("alone"), undefined],
    [user("people/d"), undefined],
    [user("d"), `only with its path, as ${user("people/d")}`],
  ];
  const list = (field, rows) => JSON.stringify(rows.map(([arn]) => ({ [field]: arn })));
  const rows = listedRows(readAwsAuth({ mapRoles: list("rolearn", roles), mapUsers: list("userarn", users) }));
  const lookUp = (arn) => (arn.endsWith("/d") ? aPrincipal("user/people/d") : undefined);
  const effects = rowEffects(rows, { partition: "aws", entries: [role("team/Entered")], lookUp });
  expect(effects.map(({ noEffect }) => noEffect)).toEqual(
    [...roles, ...users].map(([, why]) => why && expect.stringContaining(why)),
  );
  expect(rowEffects(rows, { authenticationMode: "API" }).every(({ noEffect }) => noEffect)).toBe(true);
});

test("JSON may be indented with tabs, and a backslash may come before a slash", () => {
  const mapRoles = JSON.stringify([{ rolearn: role("a"), username: "a\\/b", groups: ["g"] }], null, "\t");
  expect(readAwsAuth({ mapRoles }).mapRoles).toEqual([row("a", ["g"], "a\\/b")]);
});

test("a row that another refers to by an alias is not removed", () => {
  const text = `- { rolearn: "${role("a")}", username: u, groups: &g [g] }\n- { rolearn: "${role("b")}", groups: *g }\n`;
  expect(() => editRows("mapRoles", text, [{ from: row("a") }])).toThrow("alias");
});

test("a row becomes the access entry that gives the same, or says why none does", () => {
  const entry = (groups, username) => entryForRow(row("a", groups, username), role("a"));
  expect(entry(["system:masters", "", "ops"], "admin")).toEqual({
    type: "STANDARD",
    username: "admin",
    groups: ["ops"],
    policies: { AmazonEKSClusterAdminPolicy: "cluster" },
  });
  expect(entry(["system:bootstrappers", "system:nodes"], "system:node:{{EC2PrivateDNSName}}").type).toBe("EC2_LINUX");
  expect(entry(["system:monitoring"], "u").cannot).toContain("system:monitoring");
  expect(entry(["ops"], "{{SessionName}}").cannot).toContain("username");
});

// The authenticator's parser follows YAML 1.1, where these also break a line.
const authenticate = (type, text) =>
  mappingsIn(type, firstDocumentOf(text.replace(/^\uFEFF/, "").replace(/[\u0085\u2028\u2029]/g, "\n")));

function firstDocumentOf(text) {
  const [first] = parseAllDocuments(text, { version: "1.1" });
  expect(first?.errors ?? []).toEqual([]);
  return first?.toJS();
}

test("no edit of aws-auth changes what another principal maps to, or the bytes of anything else", () => {
  const property = fc.property(layouts, layouts, (roles, users) => {
    const keys = [
      { key: "mapRoles", ...scenario("role", roles) },
      { key: "mapUsers", ...scenario("user", users) },
    ];
    const data = {
      mapAccounts: "- '111122223333' # all\r\n",
      notes: "[",
      ...Object.fromEntries(keys.map(({ key, text }) => [key, text])),
    };
    const { object, refused } = new AwsAuthDocument({ metadata: {}, data }, "test").edited(
      keys.flatMap(({ changes }) => changes),
    );

    expect([...refused.values()]).toEqual([]);
    expect([object.data.mapAccounts, object.data.notes]).toEqual([data.mapAccounts, data.notes]);
    for (const { key, type, before, text, kept, changes, expected } of keys) {
      expect(authenticate(type, text)).toEqual(before);
      expect(authenticate(type, object.data[key])).toEqual(expected);
      for (const piece of changes.length > 0 ? kept : [text]) expect(object.data[key]).toContain(piece);
      if (changes.length === 0) expect(object.data[key]).toBe(text);
    }
  });
  fc.assert(property, { seed: 20270131, numRuns: Number(process.env.RUNS ?? 120) });
});
