import { describe, expect, test } from "vitest";
import { formatTagKey, formatTagValue } from "../src/requests/tags/format.ts";
import { parseTagValue, readClusterTags, readPrincipalTags } from "../src/requests/tags/parse.ts";
import { formatSelector, parseSelector, selects } from "../src/requests/tags/selector.ts";
import { formatWord, parseWords } from "../src/requests/words.ts";
import { ACCOUNT, aCluster, OTHER_ACCOUNT } from "./support.ts";

const read = (key, value) => readPrincipalTags({ [key]: value })[0];
const wordsOf = ({ parsed }) => parsed.words.map(formatWord);
const SIX_PM = Date.UTC(2027, 0, 31, 18);

describe("a principal's tag", () => {
  test.each([
    ["lanyard/access/prod", "view edit:payments group:oncall", "access", ["view", "edit:payments", "group:oncall"]],
    ["lanyard/access.incident/prod", "cluster-admin", "access", ["cluster-admin"]],
    ["lanyard/access.a.b/prod", "admin:web+api", "access", ["admin:web", "admin:api"]],
    ["lanyard/pod/prod", "payments/api payments/worker", "pod", ["payments/api", "payments/worker"]],
    ["lanyard/irsa/prod", "payments/api.v2", "irsa", ["payments/api.v2"]],
    ["lanyard/node/prod", "linux", "node", ["linux"]],
    [
      "Lanyard/ACCESS/prod",
      "  VIEW   Edit:Payments\u00a0Group:OnCall ",
      "access",
      ["view", "edit:payments", "group:OnCall"],
    ],
    [" lanyard / node / prod ", "Windows", "node", ["windows"]],
    ["lanyard/access/prod", "view view edit:a+a", "access", ["view", "edit:a"]],
    ["lanyard/access/prod", "group:team:web", "access", ["group:team:web"]],
  ])("%s = %s is read", (key, value, kind, words) => {
    const tag = read(key, value);
    expect([tag.kind, tag.target, wordsOf(tag)]).toEqual([kind, { name: "prod" }, words]);
  });

  test.each([
    "cluster-admin until=2027-01-31T18:00Z",
    "until=2027-01-31T18:00Z cluster-admin",
    "cluster-admin UNTIL = 2027-01-31t18:00z",
    "cluster-admin until=2027-01-31 18:00",
    "until=2027-01-31 18:00 UTC cluster-admin",
    "until=2027-01-31 18:00 GMT cluster-admin",
    "cluster-admin until=2027-01-31 13:00 -05:00",
    "cluster-admin until=2027-01-31T20:00+02:00",
  ])("%s ends at 18:00 UTC", (value) => {
    const tag = read("lanyard/access/prod", value);
    expect([wordsOf(tag), tag.parsed.until]).toEqual([["cluster-admin"], SIX_PM]);
  });

  test.each([
    ["lanyard/acess/prod", "view", 'Did you mean "access"?'],
    ["lanyard/access", "view", "names no cluster"],
    ["lanyard/grant/prod", "view", "belongs on a cluster"],
    ["lanyard/access/my prod", "view", "is not a cluster's name"],
    ["lanyard/access/44445555666:prod", "view", "12 digits"],
    ["lanyard/access/eu-west-1:444455556666:prod", "view", "is first"],
    ["lanyard/access/env=dev+env=qa", "view", "one key twice"],
    ["lanyard/access/env=dev+web", "view", "not key=value"],
    ["lanyard/access/prod", "", "asks for nothing"],
    ["lanyard/access/prod", "until=2027-01-31", "asks for nothing"],
    ["lanyard/access/prod", "veiw", 'Did you mean "view"?'],
    ["lanyard/access/prod", "clusteradmin", 'Did you mean "cluster-admin"?'],
    ["lanyard/access/prod", "edit: payments", "with no space"],
    ["lanyard/access/prod", "edit :payments", "with no space"],
    ["lanyard/access/prod", "edit payments", "edit:payments"],
    ["lanyard/access/prod", "edit:web+", "is not a namespace"],
    ["lanyard/access/prod", "edit:pay_ments", "is not a namespace"],
    ["lanyard/access/prod", `edit:${"n".repeat(64)}`, "up to 63"],
    ["lanyard/access/prod", "group:", "names no group"],
    ["lanyard/access/prod", "payments/api", "use pod"],
    ["lanyard/access/prod", "view until=31/01/2027", "year first"],
    ["lanyard/access/prod", "view until=2027-02-30", "not a date"],
    ["lanyard/access/prod", "view until=", "not a date"],
    ["lanyard/access/prod", "view until 2027-01-31", "written with ="],
    ["lanyard/access/prod", "view until:2027-01-31", "written with ="],
    ["lanyard/access/prod", "view until=2027-01-31 until=2027-02-01", "given twice"],
    ["lanyard/access/prod", "view until=2027-01-31 6:00 PM", "24-hour"],
    ["lanyard/access/prod", "view until=2027-01-31 18:00 CET", "offset"],
    ["lanyard/pod/prod", "payments", "<namespace>/<service account>"],
    ["lanyard/pod/prod", "payments:api", "<namespace>/<service account>"],
    ["lanyard/pod/prod", "payments/*", "is not a service account"],
    ["lanyard/node/prod", "ec2", "is not a node type"],
  ])("%s = %s is invalid, and says why", (key, value, cause) => {
    expect(read(key, value).parsed.problem).toContain(cause);
  });

  test("that cannot be read does not block the next, and others' tags and the mark are passed over", () => {
    const tags = readPrincipalTags({
      team: "web",
      "lanyards/access/prod": "admin",
      "Lanyard/Owner": "x claim=y",
      "lanyard/access/dev": "nonsense",
      "lanyard/access/prod": "view",
    });
    expect(tags.map(({ target, parsed }) => [target.name, "problem" in parsed])).toEqual([
      ["dev", true],
      ["prod", false],
    ]);
  });

  test("is written so that it reads back the same", () => {
    const words = parseWords("access", "view edit:a+b group:oncall");
    expect(parseTagValue("access", formatTagValue(words, SIX_PM))).toEqual({ words, until: SIX_PM });
    expect(formatTagKey("access", "prod", "incident")).toBe("lanyard/access.incident/prod");
  });

  test("is not written when IAM would refuse it", () => {
    expect(() => formatTagValue(parseWords("access", "edit:dev-*", "namespaces"))).toThrow("cannot hold");
    expect(() => formatTagValue(parseWords("access", `group:${"g".repeat(251)}`))).toThrow("limit is 256");
  });
});

describe("a selector", () => {
  const clusters = {
    prod: aCluster("prod", { env: "prod" }),
    web: aCluster("web", { env: "dev", team: "web", "example.com/tier": "a:b" }),
    far: aCluster("prod", { env: "dev" }, { region: "us-east-1" }),
    theirs: aCluster("prod", { env: "dev" }, { account: OTHER_ACCOUNT }),
  };

  test.each([
    ["prod", ["prod", "far"]],
    ["Prod", []],
    ["pro", []],
    ["env=dev", ["web", "far"]],
    ["env = dev + team = web", ["web"]],
    ["example.com/tier=a:b", ["web"]],
    ["constructor=", []],
    ["EU-WEST-1:prod", ["prod"]],
    ["us-east-1:env=dev", ["far"]],
    ["444455556666:prod", ["theirs"]],
    ["4444-5555-6666:prod", ["theirs"]],
    ["444455556666:eu-west-1:prod", ["theirs"]],
    ["444455556666:us-east-1:prod", []],
    ["arn:aws:eks:eu-west-1:444455556666:cluster/prod", ["theirs"]],
  ])("%s reaches %j", (text, reached) => {
    const selector = parseSelector(text);
    expect(Object.keys(clusters).filter((key) => selects(selector, ACCOUNT, clusters[key]))).toEqual(reached);
    expect(parseSelector(formatSelector(selector))).toEqual(selector);
  });

  test("that looks like an account or a region, with nothing after it, is a name", () => {
    expect(parseSelector("eu-west-1")).toEqual({ name: "eu-west-1" });
    expect(parseSelector(ACCOUNT)).toEqual({ name: ACCOUNT });
  });
});

describe("a cluster's tag", () => {
  test.each([
    ["lanyard/grant/sso:Developers", { type: "sso", name: "Developers" }],
    ["lanyard/grant.night/SSO:Developers", { type: "sso", name: "Developers" }],
    ["lanyard/grant/group/auditors", { type: "group", name: "auditors" }],
    ["lanyard/grant/user/ci", { type: "user", name: "ci" }],
    ["lanyard/grant/444455556666:role/a/b/ci", { type: "role", account: OTHER_ACCOUNT, path: "/a/b/", name: "ci" }],
    ["lanyard/grant/arn:aws:iam::444455556666:role/ci", { type: "role", account: OTHER_ACCOUNT, name: "ci" }],
  ])("%s names a principal", (key, principal) => {
    const [grant] = readClusterTags({ [key]: "view" }).grants;
    expect([grant.principal, wordsOf(grant)]).toEqual([principal, ["view"]]);
  });

  test("asks for the OIDC provider only when it says true", () => {
    const parsed = (value) => readClusterTags({ "lanyard/oidc": value }).oidc;
    expect(["true", " True ", "false", "maybe"].map(parsed)).toEqual([true, true, false, false]);
  });

  test.each([
    ["lanyard/grant/Developers", "view", "is not a principal"],
    ["lanyard/grant/role/*", "view", "without *"],
    ["lanyard/access/role/ci", "view", "lanyard/grant"],
    ["lanyard/oidc", "maybe", "true or false"],
  ])("%s = %s is invalid, and grants nothing", (key, value, cause) => {
    const { grants, invalid } = readClusterTags({ [key]: value });
    expect([grants, invalid]).toEqual([[], [{ key, value, problem: expect.stringContaining(cause) }]]);
  });
});
