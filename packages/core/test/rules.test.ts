import { expect, test } from "vitest";
import { matchesPattern } from "../src/pattern.ts";
import { allowsWord, matchesPrincipal, rulesAllowing, suggestRule } from "../src/policy/allow.ts";
import { matchedTagKeys, settingsFor } from "../src/policy/clusters.ts";
import { isOwnRole, parsePrincipalRef, refersTo } from "../src/principals.ts";
import { parseWords } from "../src/requests/words.ts";
import { ACCOUNT, aCluster, aPrincipal, configOf, OTHER_ACCOUNT } from "./support.ts";

const SSO = "role/aws-reserved/sso.amazonaws.com";
const SUFFIX = "0123456789abcdef";

test.each([
  ["a*", "abc", true],
  ["a*", "a", true],
  ["a*", "a/b", false],
  ["a**", "a/b/c", true],
  ["*/b", "a/b", true],
  ["a*c", "abcd", false],
  ["a.c*", "abc", false],
  ["a?[b]*", "a?[b]", true],
  ["A*", "a", false],
  [`${"*a".repeat(40)}b`, "a".repeat(200), false],
])("whether the pattern %s matches %s is %s", (pattern, text, matches) => {
  expect(matchesPattern(pattern, text)).toBe(matches);
});

test.each([
  ["role/teams/payments/*", "role/teams/payments/api", true],
  ["role/teams/payments/*", "role/teams/payments/sub/api", false],
  ["role/teams/payments/*", "role/teams/payments-eu/api", false],
  ["role/teams/payments/*", "role/x/teams/payments/api", false],
  ["role/teams/payments/*", "user/teams/payments/api", false],
  ["role/teams/**", "role/teams/payments/sub/api", true],
  ["role/*", "role/teams/api", false],
  ["role/api", "role/teams/api", false],
  ["sso:Developers", `${SSO}/AWSReservedSSO_Developers_${SUFFIX}`, true],
  ["sso:Developers", `${SSO}/eu-west-1/AWSReservedSSO_Developers_${SUFFIX}`, true],
  ["sso:Dev*", `${SSO}/AWSReservedSSO_Developers_${SUFFIX}`, true],
  ["sso:Developers", `role/AWSReservedSSO_Developers_${SUFFIX}`, false],
  ["sso:Developers", `role/x/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Developers_${SUFFIX}`, false],
  ["sso:Developers", `${SSO}/AWSReservedSSO_Developers_Interns_${SUFFIX}`, false],
  ["sso:Developers", `${SSO}/AWSReservedSSO_Developers_${SUFFIX}0`, false],
  ["sso:*", "role/api", false],
])("whether a rule for %s covers %s is %s", (pattern, resource, covers) => {
  expect(matchesPrincipal(parsePrincipalRef(pattern, { pattern: true }), aPrincipal(resource), ACCOUNT)).toBe(covers);
});

test("a principal of another account is covered only by a pattern that names the account", () => {
  const theirs = aPrincipal("role/ci", {}, { account: OTHER_ACCOUNT });
  const covers = (pattern) => matchesPrincipal(parsePrincipalRef(pattern, { pattern: true }), theirs, ACCOUNT);
  expect(["role/**", `${ACCOUNT}:role/ci`, `${OTHER_ACCOUNT}:role/ci`].map(covers)).toEqual([false, false, true]);
});

test("a pattern for groups cannot have a path, which would be ignored and so cover every group", () => {
  expect(() => parsePrincipalRef("group/contractors/*", { pattern: true })).toThrow("by name alone");
});

test("a grant names a principal whatever its case, and its path only where one is written", () => {
  const api = aPrincipal("role/teams/Api");
  const names = (text) => refersTo(parsePrincipalRef(text), api, ACCOUNT);
  expect(["role/api", "role/teams/API", "role/other/Api", "user/Api"].map(names)).toEqual([true, true, false, false]);
});

test("a grant to a permission set passes over a look-alike role", () => {
  const named = (resource) => refersTo(parsePrincipalRef("sso:Ops"), aPrincipal(resource), ACCOUNT);
  expect([`${SSO}/AWSReservedSSO_Ops_${SUFFIX}`, `role/AWSReservedSSO_Ops_${SUFFIX}`].map(named)).toEqual([
    true,
    false,
  ]);
});

test("Lanyard's own roles are known by name, in any stage", () => {
  const isOwn = (name) => isOwnRole({ type: "role", name });
  expect(["lanyard", "Lanyard-dev-reconcile", "lanyard-users"].map(isOwn)).toEqual([true, true, false]);
});

test.each([
  ["access", "edit", "view", true],
  ["access", "edit", "edit:payments", true],
  ["access", "edit", "admin:payments", false],
  ["access", "edit:payments", "view:payments", true],
  ["access", "edit:payments", "view", false],
  ["access", "edit:*", "edit", false],
  ["access", "edit:payments", "edit:payments-eu", false],
  ["access", "edit:payments-*", "edit:payments-eu", true],
  ["access", "cluster-admin", "group:oncall", false],
  ["access", "group:*", "view", false],
  ["access", "group:team-*", "group:team-web", true],
  ["pod", "payments/*", "payments/api", true],
  ["pod", "payments/*", "payments-eu/api", false],
  ["node", "linux", "windows", false],
])("whether %s %s allows %s is %s", (kind, allowed, asked, allows) => {
  expect(allowsWord(parseWords(kind, allowed, "all")[0], parseWords(kind, asked)[0])).toBe(allows);
});

test("allowing Pod Identity does not allow IRSA", () => {
  expect(allowsWord(parseWords("pod", "a/b")[0], parseWords("irsa", "a/b")[0])).toBe(false);
});

test("one rule must cover the principal, the cluster and the word together", () => {
  const config = configOf(`allow:
  - { principals: [role/a], clusters: { name: dev }, access: [admin] }
  - { principals: [role/a, role/b], clusters: { name: prod }, access: [view] }`);
  const allowed = ([role, cluster, word]) =>
    rulesAllowing(config, aPrincipal(role), aCluster(cluster), parseWords("access", word)[0]).length > 0;
  const asks = ["role/a dev admin", "role/a prod admin", "role/b dev view", "role/b prod view"];
  expect(asks.map((ask) => allowed(ask.split(" ")))).toEqual([true, false, false, true]);
});

test.each([
  aPrincipal("role/teams/api"),
  aPrincipal(`${SSO}/eu-west-1/AWSReservedSSO_Ops_${SUFFIX}`),
  aPrincipal("user/ci", {}, { account: OTHER_ACCOUNT }),
])("the rule suggested for $arn allows the word once it is pasted in", (principal) => {
  const [word] = parseWords("access", "edit:payments");
  const config = configOf(`allow:\n  - ${suggestRule(principal, aCluster(), word)}`);
  expect(rulesAllowing(config, principal, aCluster(), word)).toHaveLength(1);
  expect(rulesAllowing(config, principal, aCluster("dev"), word)).toEqual([]);
});

test("the first entry under clusters that matches decides, and its tags are the ones pinned", () => {
  const config = configOf(`clusters:
  - match: { name: "legacy-*" }
  - { match: { region: "eu-*", tags: { env: "*" } }, mode: enforce }`);
  const clusters = [
    aCluster("legacy-1", { env: "dev" }),
    aCluster("web", { env: "dev" }),
    aCluster("web"),
    aCluster("web", { env: "dev" }, { region: "us-east-1" }),
  ];
  expect(clusters.map((one) => settingsFor(config, one)?.mode)).toEqual(["observe", "enforce", undefined, undefined]);
  expect(matchedTagKeys(config)).toEqual(["env"]);
});
