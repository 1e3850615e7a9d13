import { isOwnRole } from "@lanyard/core";
import { allows } from "@lanyard/sandbox";
import { beforeAll, describe, expect, test } from "vitest";
import { accountIds, BOUNDARY, FLEET, LARGE } from "../support/stack/files.ts";
import { ACCOUNT, synth } from "../support/stack/synth.ts";

const ANY_ROLE = `{ version: 1, allow: [{ principals: ["role/**"], clusters: { name: "*" }, pod: ["*/*"] }] }`;

let plain;
let fleet;
let wide;
beforeAll(async () => {
  const where = { region: "eu-west-1" };
  [plain, fleet, wide] = await Promise.all(["version: 1", FLEET, ANY_ROLE].map((file) => synth(file, where)));
});

const iam = (resource, account = ACCOUNT) => `arn:aws:iam::${account}:${resource}`;
const may = (stack, role, action, resource, context = {}) =>
  allows(stack.statementsOf(role), { action, resource, context });
const actionsOf = (stack, role) =>
  stack.statementsOf(role).flatMap(({ Effect, Action }) => (Effect === "Allow" ? Action : []));
const actionsOutsidePodRoles = (stack) =>
  stack
    .statementsOf("reconcile")
    .filter(
      ({ Effect, Resource }) => Effect === "Allow" && ![Resource].flat().every((arn) => arn.includes("/eks-lanyard/")),
    )
    .flatMap(({ Action }) => Action);
const rolesOf = (stack) => stack.all("Role").map(({ name }) => name.replace("lanyard-production-", ""));
const isWrite = (action) => /^(iam|eks|secretsmanager):(?!Get|List|Describe)/.test(action);

test("each role trusts one AWS service, and no account", () => {
  const trusted = rolesOf(fleet).map((role) => [
    role,
    JSON.parse(fleet.one("Role", role).assumeRolePolicy).Statement.map(({ Principal, Condition }) => ({
      ...Principal,
      ...Condition,
    })),
  ]);
  const lambda = [{ Service: "lambda.amazonaws.com" }];
  const StringEquals = { "aws:SourceAccount": ACCOUNT };
  expect(Object.fromEntries(trusted)).toEqual({
    route: lambda,
    reconcile: lambda,
    tick: lambda,
    forward: [{ Service: "events.amazonaws.com", StringEquals }],
    schedule: [{ Service: "scheduler.amazonaws.com", StringEquals }],
  });
});

test("no tag can speak for a role of the stack", () => {
  expect(fleet.all("Role").filter(({ name }) => !isOwnRole({ type: "role", name }))).toEqual([]);
});

test("no action is a wildcard", () => {
  expect(
    rolesOf(fleet)
      .flatMap((role) => actionsOf(fleet, role))
      .filter((action) => action.includes("*")),
  ).toEqual([]);
});

test("only reconcile writes IAM, EKS or secrets", () => {
  expect(rolesOf(fleet).filter((role) => actionsOf(fleet, role).some(isWrite))).toEqual(["reconcile"]);
});

test.each([
  ["tick", ["dynamodb", "logs", "sqs"]],
  ["route", ["dynamodb", "iam", "logs", "sqs", "sts"]],
  ["forward", ["events"]],
  ["schedule", ["lambda"]],
])("%s uses only %j", (role, services) => {
  expect([...new Set(actionsOf(fleet, role).map((action) => action.split(":")[0]))].sort()).toEqual(services);
});

test("each function reaches the table, receives from its own queues, and writes to its own log", () => {
  const reach = (role, action, kind, suffix = "") =>
    fleet
      .all(kind)
      .flatMap(({ arn, name }) => (may(fleet, role, action, arn + suffix) ? name.split("-").at(-1) : []))
      .sort();
  for (const [role, queues] of [
    ["route", ["events"]],
    ["reconcile", ["sweep", "work"]],
    ["tick", []],
  ]) {
    expect(reach(role, "dynamodb:UpdateItem", "Table")).toEqual(["production"]);
    expect(reach(role, "sqs:ReceiveMessage", "Queue")).toEqual(queues);
    expect(reach(role, "sqs:SendMessage", "Queue")).toEqual(["sweep", "work"]);
    expect(reach(role, "logs:PutLogEvents", "LogGroup", ":log-stream:today")).toEqual([role]);
  }
});

test("in other accounts it assumes only the enrolled role", () => {
  const assumes = (arn) => may(fleet, "reconcile", "sts:AssumeRole", arn);
  expect(assumes(iam("role/lanyard-production-account", "444455556666"))).toBe(true);
  expect(assumes(iam("role/custom", "777788889999"))).toBe(true);
  expect(assumes(iam("role/admin", "444455556666"))).toBe(false);
  expect(assumes(iam("role/lanyard-production-account", "000000000000"))).toBe(false);
});

test("Lambda may manage reconcile's network interfaces, and delete them after the VPC has gone, but its code may not", () => {
  const fromCode = { "lambda:SourceFunctionArn": fleet.one("Function", "reconcile").arn };
  const answers = (stack, context?) =>
    ["ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "logs:CreateLogGroup"].map((action) =>
      may(stack, "reconcile", action, "*", context),
    );
  expect(answers(fleet)).toEqual([true, true, false]);
  expect(answers(plain)).toEqual([false, true, false]);
  expect([...answers(fleet, fromCode), ...answers(plain, fromCode)]).not.toContain(true);
});

test("50 teams and 100 accounts fit IAM's limits, and lose no permission and no Deny", async () => {
  const large = await synth(LARGE);
  const [inline, ...managed] = large.policiesOf("reconcile").map(({ policy }) => policy);
  expect(inline.length).toBeLessThanOrEqual(10_240);
  expect(Math.max(...managed.map((policy) => policy.length))).toBeLessThanOrEqual(6144);
  expect(managed.length).toBeLessThanOrEqual(10);
  expect(managed.join()).not.toContain("Deny");
  expect(large.all("EventBusPolicy")[0].policy.length).toBeLessThanOrEqual(10_240);

  const allowed = (action, arn) => may(large, "reconcile", action, arn);
  expect(
    accountIds(100).filter((id) => !allowed("sts:AssumeRole", iam("role/lanyard-production-account", id))),
  ).toEqual([]);
  expect(allowed("iam:PassRole", iam("role/teams/team-49/api"))).toBe(true);
  // Its `iam` section has the path /, under which its own managed policies also lie.
  expect(allowed("iam:CreatePolicyVersion", iam("policy/other"))).toBe(true);
  expect(large.all("Policy").filter(({ arn }) => allowed("iam:CreatePolicyVersion", arn))).toEqual([]);
});

describe("trust edits and iam:PassRole", () => {
  const reach = (stack, arn) => ({
    trust: may(stack, "reconcile", "iam:UpdateAssumeRolePolicy", arn),
    pass: may(stack, "reconcile", "iam:PassRole", arn),
  });

  test.each([
    ["role/teams/payments/api", true, true],
    ["role/terraform/dns", false, true],
    ["role/nodes/general", false, true],
    ["role/people/developer", false, false],
    ["role/teams/search/api", false, false],
    ["role/admin", false, false],
  ])("%s: trust edits %s, PassRole %s", (role, trust, pass) => {
    expect(reach(fleet, iam(role))).toEqual({ trust, pass });
  });

  test("are not granted without a rule, beyond taking the trust out of a pod's role that is left over", () => {
    expect(actionsOutsidePodRoles(plain).filter((action) => /PassRole|UpdateAssumeRolePolicy/.test(action))).toEqual(
      [],
    );
    expect(reach(plain, iam("role/eks-lanyard/workloads/old"))).toEqual({ trust: true, pass: false });
  });

  test("never reach Lanyard's own roles, of any stage, though a rule names every role", () => {
    expect(reach(wide, iam("role/anything"))).toEqual({ trust: true, pass: true });
    for (const arn of [...wide.all("Role").map((role) => role.arn), iam("role/lanyard-staging-reconcile")]) {
      expect(reach(wide, arn), arn).toEqual({ trust: false, pass: false });
    }
  });
});

describe("declared IAM", () => {
  const bounded = { "iam:PermissionsBoundary": BOUNDARY };

  test("without the section, the only IAM that it writes is OIDC providers and pods' roles", () => {
    const writes = actionsOutsidePodRoles(plain).filter((action) => isWrite(action) && !action.startsWith("eks:"));
    expect(writes.filter((action) => !/^iam:\w+OpenIDConnectProvider$/.test(action))).toEqual([]);
  });

  test("every write that the section adds stays under its path", () => {
    const added = actionsOf(fleet, "reconcile").filter(
      (action) => action.startsWith("iam:") && isWrite(action) && !actionsOutsidePodRoles(plain).includes(action),
    );
    expect(added).toEqual(expect.arrayContaining(["iam:CreateRole", "iam:CreateAccessKey", "iam:AddUserToGroup"]));
    const outside = ["role", "user", "group", "policy", "instance-profile"].flatMap((type) =>
      ["admin", "other/admin", "lanyard-admin"].map((name) => iam(`${type}/${name}`)),
    );
    for (const action of added) {
      expect(
        outside.filter((arn) => may(fleet, "reconcile", action, arn, bounded)),
        action,
      ).toEqual([]);
    }
  });

  test.each([
    ["iam:CreateRole", "role"],
    ["iam:PutRolePolicy", "role"],
    ["iam:AttachRolePolicy", "role"],
    ["iam:PutRolePermissionsBoundary", "role"],
    ["iam:CreateUser", "user"],
    ["iam:PutUserPolicy", "user"],
    ["iam:AttachUserPolicy", "user"],
    ["iam:PutUserPermissionsBoundary", "user"],
  ])("%s needs the boundary", (action, type) => {
    const contexts = [bounded, {}, { "iam:PermissionsBoundary": iam("policy/other") }];
    expect(contexts.map((context) => may(fleet, "reconcile", action, iam(`${type}/lanyard/new`), context))).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("the boundary can be neither taken off nor rewritten, though it is under the path", () => {
    expect(may(fleet, "reconcile", "iam:DeleteRolePermissionsBoundary", iam("role/lanyard/new"), bounded)).toBe(false);
    expect(may(fleet, "reconcile", "iam:DeleteUserPermissionsBoundary", iam("user/lanyard/new"), bounded)).toBe(false);
    expect(may(fleet, "reconcile", "iam:CreatePolicyVersion", iam("policy/lanyard/other"))).toBe(true);
    expect(may(fleet, "reconcile", "iam:CreatePolicyVersion", BOUNDARY)).toBe(false);
  });
});
