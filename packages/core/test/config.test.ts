import { describe, expect, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { jsonSchema } from "../src/config/schema.ts";
import { formatWord } from "../src/requests/words.ts";
import { DAY, HOUR, MINUTE } from "../src/time.ts";
import { configOf, refusalOf } from "./support.ts";

const FILE = `version: 1
regions: [us-east-1, eu-west-1]
clusters:
  - match: { name: "legacy-*" }
  - match: { name: "*" }
    mode: enforce
    oidc: true
allow:
  - principals: ["role/sre/*"]
    clusters: { name: "*", tags: { env: prod } }
    access: [cluster-admin]
    maxDuration: 8h
grants:
  - principal: sso:PlatformAdmins
    clusters: { name: "*" }
    access: [view, "edit:web"]
    until: 2027-01-31
accounts:
  - { id: "012345678901", regions: [eu-west-1] }
`;

test("only the version is required, and the defaults grant nothing", () => {
  expect(configOf("")).toEqual({
    clusters: [],
    allow: [],
    grants: [],
    accounts: [],
    sweep: { every: 15 * MINUTE, maxRemovals: 25 },
    history: { keep: 400 * DAY },
    limits: { callsPerSecond: { iam: 20, eks: 20 } },
    deploy: {},
  });
});

test("a whole file is read, with each cluster's settings off by default", () => {
  const { config, warnings } = loadConfig(FILE);
  expect(config.clusters[0]).toEqual({
    match: { name: "legacy-*" },
    mode: "observe",
    backend: "auto",
    oidc: false,
    podIdentityAgent: false,
    discoverNodes: false,
    createServiceAccounts: false,
    upgradeAuthMode: false,
    kubernetesApi: true,
  });
  expect(config.allow[0]).toMatchObject({ maxDuration: 8 * HOUR, trust: "manage" });
  expect(config.grants[0].words.map(formatWord)).toEqual(["view", "edit:web"]);
  expect(config.grants[0].until).toBe(Date.UTC(2027, 0, 31));
  expect([config.accounts, warnings]).toEqual([[{ id: "012345678901", regions: ["eu-west-1"] }], []]);
});

test.each([
  ["a byte order mark", `\uFEFF${FILE}`],
  ["CRLF", FILE.replaceAll("\n", "\r\n")],
  ["both, and no last newline", `\uFEFF${FILE.trim().replaceAll("\n", "\r\n")}`],
  ["document markers and comments", `# ours\n---\n${FILE}...\n`],
  ["an empty document after it", `${FILE}---\n`],
  ["an unquoted account id with a leading zero", FILE.replace('"012345678901"', "012345678901")],
  ["an account id as the console shows it", FILE.replace('"012345678901"', "0123-4567-8901")],
  ["a quoted version", FILE.replace("version: 1", 'version: "1"')],
  ["capitals", FILE.replace("enforce", "Enforce").replace("true", "TRUE").replace("us-east-1", "US-EAST-1")],
  ["yes for true", FILE.replace("true", "yes")],
  ["one item without brackets", FILE.replace('["role/sre/*"]', "role/sre/*")],
  ["words as in a tag", FILE.replace('[view, "edit:web"]', "view edit:web")],
  ["a duration in words", FILE.replace("8h", "8 hours")],
  ["keys with nothing under them", `${FILE}iam:\nsweep:\ndeploy:\n`],
])("a file saved with %s means the same", (_, text) => {
  expect(loadConfig(text).digest).toBe(loadConfig(FILE).digest);
});

test("a change of meaning changes the digest", () => {
  expect(loadConfig(FILE.replace("8h", "9h")).digest).not.toBe(loadConfig(FILE).digest);
});

test.each(["000000000017", "123456789012", "100000000000"])("the unquoted account id %s keeps its digits", (id) => {
  const { accounts, clusters } = configOf(`accounts: [{ id: ${id} }]\nclusters: [{ match: { account: ${id} } }]`);
  expect([accounts[0].id, clusters[0].match.account]).toEqual([id, id]);
});

test("a cluster's tags and name are matched as typed, though YAML reads them as numbers or flags", () => {
  const [{ match }] = configOf(
    "clusters: [{ match: { name: 007, tags: { v: 1.10, Managed: True, n: 1e3 } } }]",
  ).clusters;
  expect(match).toEqual({ name: "007", tags: { v: "1.10", Managed: "True", n: "1e3" } });
});

test("anchors and merge keys work", () => {
  const { clusters } = configOf("clusters:\n- &a { match: { name: a }, oidc: true }\n- { <<: *a, match: { name: b } }");
  expect(clusters[1]).toMatchObject({ match: { name: "b" }, oidc: true });
});

test("a role's username always holds the session name, and a user's is left alone", () => {
  const grant = (principal) => `- { principal: ${principal}, clusters: { name: a }, access: view, username: ops }`;
  const { grants } = configOf(`grants:\n${grant("role/a")}\n${grant("user/a")}`);
  expect(grants.map(({ options }) => options.username)).toEqual(["ops:{{SessionName}}", "ops"]);
});

describe("a mistake is named with its file and line", () => {
  test.each([
    ["oidc: true", "oicd: true", /^team.yaml:7: clusters\[1\]: Unknown key "oicd". Did you mean "oidc"\?$/],
    ["accounts:", "Accounts:", /^team.yaml:18: Unknown key "Accounts". Did you mean "accounts"\?$/],
    ["maxDuration", "max_duration", /:12: .*Did you mean "maxDuration"/],
    ["version: 1", "version: 2", /:1: version: It must be 1/],
    ["version: 1", "version: true", /:1: version: It must be 1/],
    ["version: 1", "", /version: It must be 1/],
    ["mode: enforce", "mode: enforced", /:6: .*Did you mean "enforce"/],
    ["oidc: true", "oidc: maybe", /:7: .*true or false/],
    ["8h", "8", /:12: .*with a unit/],
    ["maxDuration: 8h", "maxDuration:", /:12: .*needs a value/],
    ["until: 2027-01-31", "until:", /:17: .*needs a value/],
    ["maxDuration", "cooldown", /:12: .*needs maxDuration/],
    ["2027-01-31", "01/02/2027", /:17: .*year first/],
    ['"012345678901"', "12345678901", /:19: .*12 digits/],
    ["[cluster-admin]", "[root]", /:11: allow\[0\].access\[0\]: "root" is not a level/],
    ["[cluster-admin]", "[]", /:9: .*at least one of access/],
    ['"edit:web"', "edit: web", /:16: .*no space after the colon/],
    ["sso:PlatformAdmins", "sso:*", /:14: .*without \*/],
    ['{ name: "legacy-*" }', "{}", /:4: .*which clusters/],
    ['- match: { name: "legacy-*" }', "- mode: observe", /:4: .*match: It is required/],
    ['match: { name: "*" }', "match: { name: * }", /:5: .*in quotes/],
    ['"legacy-*"', "*-legacy", /:4: .*in quotes/],
    ['"legacy-*"', "“legacy-*”", /:4: .*curly quotes/],
    ["{ env: prod }", "{ __proto__: prod }", /:10: .*__proto__/],
    ["    oidc", "\toidc", /:7: .*[Tt]ab/],
    ["oidc: true", "mode: observe", /:7: .*unique/],
    ["oidc: true", "backend: aws-auth\n    kubernetesApi: false", /:7: .*only through the Kubernetes API/],
    ["until: 2027-01-31", "username: system:admin", /:17: .*reserves/],
    ["until: 2027-01-31", "targetRole: arn:aws:iam::111122223333:role/a", /:17: .*only to pod/],
    ["accounts:", "---\naccounts:", /:19: A second YAML document/],
    ["accounts:", "sweep: { every: 5s }\naccounts:", /:18: sweep.every: It must be from 1m/],
  ])("%s typed as %j", (right, wrong, message) => {
    expect(refusalOf(FILE.replace(right, wrong), "team.yaml")).toMatch(message);
  });

  test("along with every other, in the file's order", () => {
    const text = FILE.replace("8h", "8")
      .replace("oidc: true", "oicd: true\n    bakend: auto")
      .replace("us-east-1", "us");
    expect(refusalOf(text.replaceAll("\n", "\r\n")).match(/^lanyard.yaml:\d+/gm)).toEqual(
      [2, 7, 8, 13].map((line) => `lanyard.yaml:${line}`),
    );
  });
});

const bomb = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join("\n");
const doubled = (first, twice) =>
  `a0: &a0 ${first}\n${Array.from({ length: 24 }, (_, n) => `a${n + 1}: &a${n + 1} ${twice(`*a${n}, *a${n}`)}`).join("\n")}`;

test.each([
  ["empty", "# nothing\n", "The file is empty"],
  ["a list", "- version: 1", "must be a mapping"],
  ["UTF-16", Buffer.from(`\uFEFF${FILE}`, "utf16le").toString(), "UTF-16"],
  ["big-endian UTF-16", Buffer.from(`\uFEFF${FILE}`, "utf16le").swap16().toString(), "UTF-16"],
  ["Latin-1", Buffer.from(FILE.replace("prod", "café"), "latin1").toString(), ":10: This is not UTF-8"],
  ["too large", FILE + "#".repeat(1_048_576), "1 MiB"],
  ["too deep", `version: ${"[".repeat(41)}${"]".repeat(41)}`, "40 levels"],
  ["far too deep", `version: ${"[".repeat(20_000)}`, "40 levels"],
  ["its own child", "version: &a [*a]", "40 levels"],
  ["an alias bomb", `a0: &a0 x\n${bomb}`, "1000 times"],
  ["an empty list, doubled", doubled("[]", (both) => `[${both}]`), "1000 times"],
  ["an empty mapping, merged", doubled("{}", (both) => `{ <<: [${both}] }`), "1000 times"],
  ["indented with no-break spaces", "version: 1\nsweep:\n\u00A0\u00A0every: 1h", ":3: This line has a no-break space"],
  ["indented so throughout", FILE.replace(/^ +/gm, (spaces) => "\u00A0".repeat(spaces.length)), "no-break space"],
  ["spaced so after a key", "version: 1\nsweep:\n  every:\u00A01h", ":3: This line has a no-break space"],
  ["spaced so after a dash", "version: 1\nregions:\n  -\u00A0eu-west-1", ":3: This line has a no-break space"],
  ["indented with wide spaces", "version: 1\nsweep:\n\u3000every: 1h", ":3: This line has a no-break space"],
  ["naming a group in two words", "version: 1\ngrants: [{ access: group:Domain Admins }]", 'group:"Domain Admins"'],
])("a file that is %s is refused with the cause", (_, text, cause) => {
  expect(refusalOf(text)).toContain(cause);
});

test("an anchor may stand in a thousand places, and text may hold a no-break space", () => {
  const regions = (places) => `version: 1\nregions: [&r eu-west-1${", *r".repeat(places - 1)}]`;
  expect(loadConfig(regions(1000)).config.regions).toEqual(["eu-west-1"]);
  expect(refusalOf(regions(1001))).toContain("1000 times");
  const { clusters } = loadConfig("version: 1\nclusters:\n- match:\n    tags:\n      team: Web:\u00A0EU").config;
  expect(clusters[0].match.tags).toEqual({ team: "Web:\u00A0EU" });
});

describe("a warning says where the file gives more or less than it seems to", () => {
  const warningsOf = (body) =>
    loadConfig(`version: 1\n${body}`).warnings.map(({ line, message }) => `${line} ${message}`);
  const ALL = 'clusters: [{ match: { name: "*" } }]';

  test.each([
    ["role/*", "name: a", "access: view", "whoever can create or tag"],
    ["role/**", "name: a", "access: view", "whoever can create or tag"],
    ["role/a", "name: a", "access: edit", "reaches kube-system"],
    ["role/a", "name: a", 'access: "admin:kube-*"', "reaches kube-system"],
    ["role/a", "name: a", 'access: "group:*"', "any group"],
    ["role/a", "name: a", 'access: "group:system:masters"', "reserved group"],
    ["role/a", "name: a", 'pod: "*/*"', "every namespace"],
    ["role/a", "tags: { env: dev }", "access: cluster-admin", "Whoever can tag a cluster"],
  ])("%s on %s with %s", (principal, clusters, words, warning) => {
    const rule = `{ principals: ["${principal}"], clusters: { ${clusters} }, ${words} }`;
    expect(warningsOf(`${ALL}\nallow:\n- ${rule}`)).toEqual([expect.stringMatching(`^4 allow.*${warning}`)]);
  });

  test.each([
    ['clusters:\n- match: { name: "*" }\n- match: { name: a }', "^4 .*never reached"],
    ["grants: [{ principal: role/a, clusters: { name: a }, access: view }]", "nothing will be granted"],
    ["iam: { mode: enforce }", "^2 .*Without a boundary"],
    [
      `${ALL}\niam:\n  roles:\n    a: { grants: [{ clusters: { name: a }, pod: a/b, disableSessionTags: true }] }`,
      "^3 iam: .*role/lanyard/a.*no service account",
    ],
  ])("%j", (body, warning) => {
    expect(warningsOf(body)).toEqual([expect.stringMatching(warning)]);
  });
});

test("the JSON Schema requires only the version, and knows every section", () => {
  const { required, properties, additionalProperties } = jsonSchema();
  expect([required, additionalProperties]).toEqual([["version"], false]);
  expect(Object.keys(properties).join(" ")).toBe(
    "version regions clusters allow grants workloads namespaces elevation notify accounts organization iam sweep history limits deploy",
  );
});
