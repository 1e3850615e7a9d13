import { expect, test } from "vitest";
import * as z from "zod";
import { ruleMapping } from "../src/config/each/sections.ts";
import { section, text } from "../src/config/fields.ts";
import { loadConfig } from "../src/config/load.ts";
import { fillRule, formatOrigin } from "../src/config/origin.ts";
import { jsonSchema } from "../src/config/schema.ts";
import { explainDenial, rulesAllowing } from "../src/policy/allow.ts";
import { placeholderProblemsOn, standingGrantsOn, widenToAccount } from "../src/policy/on-cluster.ts";
import { formatPrincipalRef } from "../src/principals.ts";
import { formatWord, parseWords } from "../src/requests/words.ts";
import { ACCOUNT, aCluster, aPrincipal, configOf, refusalOf } from "./support.ts";

const fileWith = (
  each,
  { access = "edit:{team}", principal = "role/teams/{team}/*", clusters = "*" } = {},
) => `version: 1
clusters: [{ match: { name: "*" } }]
allow:
  - each: ${each}
    principals: ["${principal}"]
    clusters: { name: "${clusters}" }
    access: ["${access}"]
`;
const TEAMS = "{ team: [payments, search] }";
const wordsOf = (rules) => rules.map(({ words }) => words.map(formatWord).join(" "));
const word = (typed) => parseWords("access", typed)[0];
const warningsOf = (file) => loadConfig(file).warnings.map(({ line, message }) => `${line} ${message}`);

test("an entry means what its copies written out would, and each copy knows its line and value", () => {
  const copy = (team) =>
    `  - { principals: ["role/teams/${team}/*"], clusters: { name: "*" }, access: ["edit:${team}"] }`;
  const byHand = `version: 1\nclusters: [{ match: { name: "*" } }]\nallow:\n${copy("payments")}\n${copy("search")}`;
  const [plain, moved] = [fileWith(TEAMS), `\uFEFF# ours\r\n\r\n${fileWith(TEAMS)}`].map((file) => loadConfig(file));
  expect([plain.digest, moved.digest]).toEqual([loadConfig(byHand).digest, loadConfig(byHand).digest]);
  expect(plain.config.allow.map(formatOrigin)).toEqual(["line 4 (team: payments)", "line 4 (team: search)"]);
  expect(formatOrigin(moved.config.allow[0])).toBe("line 6 (team: payments)");
});

test("a file without each has the digest that version 0.1.0 gave it, and its braces are only text", () => {
  const { config, digest } = loadConfig(`version: 1
clusters: [{ match: { name: "*" } }]
allow: [{ principals: ["role/{x}/*"], clusters: { name: "*" }, access: [view] }]
grants: [{ principal: role/a, clusters: { name: "*" }, access: ["group:{cluster}"] }]`);
  expect(digest).toBe("ad724d143823f183");
  expect(wordsOf(standingGrantsOn(config, aCluster()))).toEqual(["group:{cluster}"]);
});

test.each([
  [
    "{ team: [a, b], env: [dev, prod] }",
    "edit:{team}-{env}",
    ["edit:a-dev", "edit:a-prod", "edit:b-dev", "edit:b-prod"],
  ],
  ["{ team: [7, 007, 1e3, true] }", "edit:{team}", ["edit:7", "edit:007", "edit:1e3", "edit:true"]],
  ['{ team: [a, b, " a "] }', "edit:{team}", ["edit:a", "edit:b"]],
  ["{ team: a }", "edit:{team}", ["edit:a"]],
  ["{ team: [] }", "edit:{team}", []],
  ["{ team: [a], namespace: [web] }", "edit:{namespace}", ["edit:web"]],
])("each: %s with %s makes %j", (each, access, words) => {
  expect(wordsOf(loadConfig(fileWith(each, { access })).config.allow)).toEqual(words);
});

test.each(["*", "a*", "a?", "{cluster}", "a:b", "a cluster-admin", "a+kube-system", "a/b", "$", "", "a\nb"])(
  "the value %j, which could widen a rule, is refused",
  (value) => {
    expect(refusalOf(fileWith(`{ team: [ok, ${JSON.stringify(value)}] }`))).toContain(
      `lanyard.yaml:4: allow[0].each.team[1]: "${value}" cannot be a value of each.`,
    );
  },
);

const many = (count) => `[${Array.from({ length: count }, (_, index) => `t${index}`)}]`;

test.each([
  [
    fileWith("{ team: [ok, not_ok] }"),
    /^lanyard.yaml:7: allow\[0\].access\[0\]: "not_ok" is not a .* \(team: not_ok\)$/,
  ],
  [fileWith(TEAMS, { access: "edit:{taem}" }), /^lanyard.yaml:7: .*\{taem\} has no value here. Did you mean "team"\?$/],
  [fileWith(TEAMS, { access: "edit:{namespace}" }), /:7: .*\{namespace\} has no value here/],
  [fileWith(TEAMS, { access: "edit:{constructor}" }), /\{constructor\} has no value here/],
  [fileWith(TEAMS, { access: "edit:{cluster}_x" }), /^[^\n]*"\{cluster\}_x" is not a namespace[^\n]*$/],
  [fileWith(TEAMS, { clusters: "{cluster}" }), /:6: .*\{cluster\} has no value until the clusters are chosen/],
  [fileWith("{ team: [a], env: [dev] }"), /:4: allow\[0\].each.env: Nothing in this entry holds \{env\}/],
  [fileWith("{ team: [a], region: [x] }"), /\{region\} has a value already/],
  [fileWith("[a, b]"), /:4: allow\[0\].each: It must be a mapping/],
  [`${fileWith(TEAMS)}    maxDuraton: 1h`, /^lanyard.yaml:8: allow\[0\]: Unknown key "maxDuraton". [^\n]*$/],
  [`${fileWith(TEAMS)}  - { principals: [x], clusters: { name: a }, access: view }`, /^lanyard.yaml:8: allow\[1\]/],
  [
    fileWith(TEAMS).replace('name: "*" }\n    access', 'tags: { "{team}": a, search: b } }\n    access'),
    /both become "search"/,
  ],
  [
    fileWith(`{ team: ${many(900)}, a: ${many(900)}, b: ${many(900)} }`, { access: "edit:{a}{b}" }),
    /makes 729000000 rules/,
  ],
  [fileWith(`{ team: ${many(2000)} }`, { access: "view ".repeat(500) }), /limit of 4 MiB/],
])("a fault is said once, with its line: %#", (file, message) => {
  expect(refusalOf(file)).toMatch(message);
});

test("an allow rule's placeholders take the values of the cluster that is asked about", () => {
  const principal = "{account}:role/{region}/{cluster}-{team}";
  const { config } = loadConfig(fileWith(TEAMS, { principal, access: "edit:{team}-{cluster}" }));
  const allowed = ([role, cluster, asked]) =>
    rulesAllowing(config, aPrincipal(`role/eu-west-1/${role}`), aCluster(cluster), word(asked)).map(formatOrigin);
  expect(
    [
      ["prod-search", "prod", "edit:search-prod"],
      ["prod-search", "dev", "edit:search-dev"],
      ["prod-search", "prod", "edit:search-dev"],
      ["prod-search", "prod", "edit:payments-prod"],
    ].map(allowed),
  ).toEqual([["line 4 (team: search)"], [], [], []]);
  expect(widenToAccount(config.allow[1], "aws", ACCOUNT).principals.map(formatPrincipalRef)).toEqual([
    `${ACCOUNT}:role/*/*-search`,
  ]);
});

test("a standing grant is filled for each cluster, and IAM's and aws-auth's braces pass through", () => {
  const config = configOf(`grants:
  - each: { team: [web] }
    principal: role/{team}-{cluster}
    clusters: { name: "prod*" }
    access: [view, "edit:{cluster}"]
    username: "{team}:{{SessionName}}"
    pod: ["{team}/api"]
    targetRole: arn:{partition}:iam::{account}:role/{team}
    sessionPolicy:
      Statement: { Effect: Allow, Action: "s3:*", Resource: "arn:{partition}:s3:::{region}/\${aws:userid}/\${team}" }`);
  const [grant] = standingGrantsOn(config, aCluster("prod-B", {}, { region: "cn-north-1" }));
  expect([grant.principal.name, wordsOf([grant]), formatOrigin(grant)]).toEqual([
    "web-prod-B",
    ["view edit:prod-b web/api"],
    "line 3 (team: web)",
  ]);
  expect(grant.options).toMatchObject({
    username: "web:{{SessionName}}",
    targetRole: `arn:aws-cn:iam::${ACCOUNT}:role/web`,
    sessionPolicy: { Statement: [{ Resource: [`arn:aws-cn:s3:::cn-north-1/\${aws:userid}/\${team}`] }] },
  });
  expect(standingGrantsOn(config, aCluster("dev"))).toEqual([]);
  expect(wordsOf(standingGrantsOn(config, aCluster("prod_1")))).toEqual(["view web/api"]);
  expect(placeholderProblemsOn(config, aCluster("prod_1"))).toEqual([
    expect.stringMatching(/line 3 \(team: web\).*"prod_1" is not a namespace/),
  ]);
});

test("a denial names the nearest copy", () => {
  const { config } = loadConfig(fileWith(TEAMS));
  const denial = (role, asked) => explainDenial(config, aPrincipal(role), aCluster(), word(asked));
  expect(denial("role/teams/search/ci", "admin:search")).toContain(
    "The nearest, at line 4 (team: search), allows edit:search. This one would: {",
  );
  expect(denial("role/ci", "edit:search")).toContain("line 4 (team: search), allows it to role/teams/search/*.");
  expect(denial("role/ci", "admin")).toMatch(/^No allow rule permits admin here. This one would/);
});

test("one team's pattern that reaches another's is warned of, and a pattern that all share is not", () => {
  const each = "{ team: [ads, ads-eu, search] }";
  expect(warningsOf(fileWith(each, { access: "edit:{team} edit:{team}-* view:*" }))).toEqual(
    [
      "4 allow[0]: The namespace pattern ads-* (team: ads) also reaches ads-eu-* (team: ads-eu).",
      "4 allow[0]: The namespace pattern ads-* (team: ads) also reaches ads-eu (team: ads-eu).",
    ].toReversed(),
  );
  expect(warningsOf(fileWith(each, { principal: "role/{team}-*", clusters: "{team}-*" }))).toHaveLength(2);
  expect(warningsOf(fileWith(each))).toEqual([]);
  expect(warningsOf(fileWith(each, { principal: "role/*" }))).toEqual([
    expect.stringContaining("4 allow[0]: role/* is open"),
  ]);
});

test("a section that is a mapping has its keys filled, and they must differ", () => {
  const schema = ruleMapping(section({ queue: text }), { alwaysFilled: true, hasNamespace: true });
  const rules = schema.parse({ "{team}-jobs": { each: { team: ["a", "b"] }, queue: "{namespace}_{team}" } });
  expect(rules.map((rule) => fillRule(rule, { namespace: "web" }))).toMatchObject([
    { key: "a-jobs", queue: "web_a" },
    { key: "b-jobs", queue: "web_b" },
  ]);
  const { error } = schema.safeParse({ jobs: { each: { team: ["a", "b"] }, queue: "{team}" } });
  expect(error.issues).toMatchObject([{ path: ["jobs"], message: expect.stringContaining('named "jobs"') }]);
});

test("the JSON Schema accepts each, and still knows an entry's keys", () => {
  const schema = z.fromJSONSchema(jsonSchema());
  const rule = { each: { team: ["a", 1] }, principals: ["role/{team}"], clusters: { name: "*" }, access: ["view"] };
  const accepts = (entry) => schema.safeParse({ version: 1, allow: [entry] }).success;
  expect([rule, { ...rule, eech: {} }, { ...rule, each: ["a"] }].map(accepts)).toEqual([true, false, false]);
});
