import { partitionOf } from "@lanyard/core";
import { loadConfig } from "@lanyard/core/config";
import { accountTemplate } from "@lanyard/deployment";
import { allows } from "@lanyard/sandbox";
import { expect, test } from "vitest";
import { deployed } from "../support/stack/cloudformation.ts";
import { FLEET, LARGE, namingRoles, TEAMS } from "../support/stack/files.ts";

const [HOME, MEMBER, OTHER] = ["111122223333", "444455556666", "777788889999"];

function template(file, region = "eu-west-1") {
  const { config } = loadConfig(file);
  return accountTemplate({ config, stage: "production", partition: partitionOf(region), account: HOME, region });
}

const mayIn = (file, account) => (action, role) =>
  allows(deployed(template(file), account, "us-east-1").AccountRole.Policies[0].PolicyDocument.Statement, {
    action,
    resource: `arn:aws:iam::${account}:role/${role}`,
  });

const EKS_FORWARDING = ["ForwardRole", "ForwardEks", "ForwardClusters", "ForwardTags"];

test("the role and IAM's rule are made once, in IAM's region, and EKS's rules everywhere", () => {
  const made = (region) => Object.keys(deployed(template(FLEET), MEMBER, region)).sort();
  expect(made("us-east-1")).toEqual(["AccountRole", "ForwardIam", ...EKS_FORWARDING].sort());
  expect(made("ap-south-1")).toEqual(EKS_FORWARDING.toSorted());
});

test("in China no rule forwards to another region", () => {
  const made = (home, region) => Object.keys(deployed(template("version: 1", home), MEMBER, region));
  expect(made("cn-north-1", "cn-north-1")).toContain("ForwardIam");
  expect(made("cn-north-1", "cn-northwest-1")).toEqual([]);
  expect(made("cn-northwest-1", "cn-north-1")).toEqual(["AccountRole"]);
  expect(made("cn-northwest-1", "cn-northwest-1")).toEqual(EKS_FORWARDING);
});

test("only route and reconcile may assume the role", () => {
  const { Statement } = deployed(template(FLEET), MEMBER, "us-east-1").AccountRole.AssumeRolePolicyDocument;
  const assumes = (role) =>
    allows(Statement, {
      action: "sts:AssumeRole",
      principal: ["AWS", [`arn:aws:iam::${HOME}:root`]],
      context: { "aws:PrincipalArn": `arn:aws:iam::${HOME}:role/${role}` },
    });
  const callers = ["lanyard-production-route", "lanyard-production-reconcile", "lanyard-production-tick", "admin"];
  expect(callers.map(assumes)).toEqual([true, true, false, false]);
});

test("it edits the roles that the rules name, and has none of declared IAM's actions", () => {
  const may = mayIn(FLEET, MEMBER);
  expect(may("iam:UpdateAssumeRolePolicy", "teams/payments/api")).toBe(true);
  expect(may("iam:UpdateAssumeRolePolicy", "admin")).toBe(false);
  expect(may("iam:DeleteRole", "lanyard/reporter")).toBe(false);
});

test.each(["iam:UpdateAssumeRolePolicy", "iam:PassRole"])(
  "a rule that names an account gives %s there alone",
  (action) => {
    const file = `
    version: 1
    allow: [{ principals: ["${MEMBER}:role/**"], clusters: { name: "*" }, pod: ["*/*"] }]
    accounts: [{ id: "${MEMBER}" }, { id: "${OTHER}" }]`;
    expect(mayIn(file, MEMBER)(action, "api")).toBe(true);
    expect(mayIn(file, MEMBER)(action, "lanyard-production-account")).toBe(false);
    expect(mayIn(file, OTHER)(action, "api")).toBe(false);
  },
);

test("a rule with placeholders reaches what it may on any cluster of that account", () => {
  const file = `
    version: 1
    allow:
      - { each: { team: [web] }, principals: ["{account}:role/{team}/{cluster}-api"], clusters: { name: "*" }, pod: ["*/*"] }`;
  const passes = (role) => mayIn(file, MEMBER)("iam:PassRole", role);
  expect(["web/prod-api", "web/prod-db", "search/prod-api"].map(passes)).toEqual([true, false, false]);
});

test("it forwards to Lanyard's own bus", () => {
  const { ForwardIam, ForwardRole } = deployed(template(FLEET), MEMBER, "us-east-1");
  const resource = `arn:aws:events:eu-west-1:${HOME}:event-bus/lanyard-production`;
  expect(ForwardIam.Targets).toMatchObject([{ Arn: resource }]);
  expect(allows(ForwardRole.Policies[0].PolicyDocument.Statement, { action: "events:PutEvents", resource })).toBe(true);
});

test("for 50 teams and 100 accounts it has managed policies, and without pods' roles fits CloudFormation's 51,200 bytes", () => {
  const { AccountRole, ...others } = deployed(template(LARGE), MEMBER, "us-east-1");
  const [inline] = AccountRole.Policies.map(({ PolicyDocument }) => PolicyDocument);
  const managed = AccountRole.ManagedPolicyArns.map(({ Ref }) => others[Ref].PolicyDocument);
  expect(template(JSON.stringify(TEAMS)).length).toBeLessThanOrEqual(51_200);
  expect(JSON.stringify(inline).length).toBeLessThanOrEqual(10_240);
  expect(Math.max(...managed.map((document) => JSON.stringify(document).length))).toBeLessThanOrEqual(6144);
  const statements = [inline, ...managed].flatMap(({ Statement }) => Statement);
  const resource = `arn:aws:iam::${MEMBER}:role/teams/team-49/api`;
  expect(allows(statements, { action: "iam:PassRole", resource })).toBe(true);
});

test("permissions that are more than IAM holds are refused before CloudFormation sees them", () => {
  expect(() => template(namingRoles(700))).toThrow(/The account role would need .* more than IAM's/);
});
