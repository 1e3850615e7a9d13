/** The read-only role under which a pull request is planned. */

import { execFileSync } from "node:child_process";
import { allows } from "@lanyard/sandbox";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { storePodRole, withPodRoles } from "../../support/custom-resources.ts";
import { blocksOf, textOf } from "../../support/manual.ts";
import { createOneOfEverything, ONE_OF_EVERYTHING } from "../../support/one-of-everything.ts";
import { joinUnit, ORGANIZATION } from "../../support/organization.ts";
import { aWorld, configOf, MINUTE } from "../../support/world.ts";

const PLANNER = "lanyard-production-planner";
const MEMBER = "444455556666";

const { grants } = parse(blocksOf("examples/pipeline/README.md", "yaml")[0]);
const { run: PLAN_STEP } = parse(textOf("examples/pipeline/lanyard.yml")).jobs.plan.steps.find(
  ({ name }) => name === "Plan",
);

async function addPlanner(world, admin, command) {
  const trust = { Effect: "Allow", Principal: { AWS: `arn:aws:iam::${world.account}:root` }, Action: "sts:AssumeRole" };
  await admin.createRole(PLANNER, {}, { Version: "2012-10-17", Statement: [trust] });
  const { stdout } = await world.cli(command);
  await admin.iam.putRolePolicy({ RoleName: PLANNER, PolicyName: "plan", PolicyDocument: stdout });
  return JSON.parse(stdout).Statement;
}

function letReadBindings({ objects }) {
  const [apiGroup, name] = ["rbac.authorization.k8s.io", "lanyard-planner"];
  const verbs = ["get", "list"];
  const rules = [
    { apiGroups: [apiGroup], resources: ["rolebindings", "clusterrolebindings", "clusterroles"], verbs },
    { apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"], verbs },
    { apiGroups: ["lanyard.internal"], resources: ["*"], verbs },
  ];
  objects.put("clusterroles", { metadata: { name }, rules });
  const [roleRef, subject] = ["ClusterRole", "Group"].map((kind) => ({ apiGroup, kind, name }));
  objects.put("clusterrolebindings", { metadata: { name }, roleRef, subjects: [subject] });
}

const asPlanner = (world) => ({ client: { ...world.sandbox.clientConfig({ role: PLANNER }), maxAttempts: 1 } });

test("the printed policies give the same plan as an administrator gets, and allow no write", async () => {
  const { users, groups, ...iam } = ONE_OF_EVERYTHING.iam;
  const clusters = [{ ...ONE_OF_EVERYTHING.clusters[0], discoverNodes: true }];
  const config = { ...ONE_OF_EVERYTHING, clusters, iam, grants, accounts: [{ id: MEMBER }] };
  const world = await aWorld(config);
  const member = world.as({ account: MEMBER });
  const statements = [
    ...(await addPlanner(world, world, "init planner")),
    ...(await addPlanner(world, member, "init planner --account 4444-5555-6666")),
  ];
  await member.createRole("far-dev", { "lanyard/access/far": "view" });
  await world.createCluster("far", { admin: member });
  await createOneOfEverything(world);
  letReadBindings(world.cluster("old"));
  const proposed = { ...config, sweep: { maxRemovals: 100 }, iam: { ...iam, roles: {} } };
  const allow = [{ ...config.allow[0], clusters: { name: "none" } }];
  world.write("lanyard.yaml", configOf({ ...proposed, allow }));

  const expected = await world.json("plan");
  expect(new Set(expected.changes.map(({ scope }) => scope)).size).toBeGreaterThanOrEqual(4);
  const start = world.sandbox.calls.length;
  const planned = JSON.parse((await world.cli("plan --as-planner --json", asPlanner(world))).stdout);
  expect([planned.unknown, planned.changes]).toEqual([[], expected.changes]);
  const calls = world.sandbox.calls.slice(start);
  expect(calls.filter(({ write, caller }) => write || caller.principal.name !== PLANNER)).toEqual([]);

  const beyondReading = statements.filter(({ Action }) =>
    Action.some((one) => !/:(Get|List|Describe|Query|BatchGet)/.test(one)),
  );
  expect(beyondReading).toEqual([
    { Effect: "Allow", Action: ["sts:AssumeRole"], Resource: [`arn:aws:iam::*:role/${PLANNER}`] },
  ]);
  for (const command of ["sync", "grant dev new view", "revoke far-dev far"])
    expect(
      await world.writesDuring(async () => expect((await world.cli(command, asPlanner(world))).code).toBe(1)),
    ).toEqual([]);

  const argv = /npx lanyard (.*?) >/.exec(PLAN_STEP)[1];
  expect(await world.cli(argv, asPlanner(world))).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("### Loses access"),
  });
  world.write("lanyard.yaml", configOf({ ...proposed, allow: [] }));
  expect(await world.cli(argv, asPlanner(world))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/WARNING.*\n.*cannot be deployed/),
  });
});

test("it plans an organization, workloads, PodRoles and pins, and names an account that has no planner", async () => {
  const organization = { ...ORGANIZATION, listRole: "arn:aws:iam::123456789012:role/lanyard-list" };
  const config = { ...withPodRoles(), organization, grants };
  const world = await aWorld(config);
  const member = joinUnit(world, MEMBER);
  const statements = await addPlanner(world, world, "init planner");
  await addPlanner(world, member, `init planner --account ${MEMBER}`);
  await world.createCluster("far", { admin: member });
  await world.advance(2 * MINUTE);
  letReadBindings(member.cluster("far"));
  member.cluster("far").objects.put("namespaces", { metadata: { name: "shop" } });
  storePodRole(member, "far", "shop/api");
  const workloads = { balancer: { preset: "aws-load-balancer-controller", clusters: { name: "*" } } };
  world.write("lanyard.yaml", configOf({ ...config, workloads }));

  const plan = async () => JSON.parse((await world.cli("plan --as-planner --json", asPlanner(world))).stdout);
  const [expected, planned] = [await world.json("plan"), await plan()];
  expect(JSON.stringify(expected.changes)).toContain("/eks-lanyard/workloads/");
  expect(JSON.stringify(expected.changes)).toContain("shop/api");
  expect(planned).toEqual({ ...expected, unknown: [] });
  const may = (action, name) =>
    allows(statements, {
      action,
      resource: `arn:aws:ssm:us-east-1:${world.account}:parameter/lanyard/production/${name}`,
    });
  expect([may("ssm:GetParameter", "pins/far"), may("ssm:GetParameter", "other")]).toEqual([true, false]);
  expect(may("ssm:DescribeInstanceInformation", "*")).toBe(true);

  await member.iam.deleteRolePolicy({ RoleName: PLANNER, PolicyName: "plan" });
  await member.iam.deleteRole({ RoleName: PLANNER });
  expect(JSON.stringify((await plan()).unknown)).toContain(MEMBER);
});

test("it cannot read a declared user's password, and the plan says so", async () => {
  const world = await aWorld({ iam: { mode: "enforce", users: { auditor: { loginProfile: {} } } } });
  await world.settle();
  await addPlanner(world, world, "init planner");
  const { unknown, changes } = JSON.parse((await world.cli("plan --as-planner --json", asPlanner(world))).stdout);
  expect([changes, unknown]).toMatchObject([
    [],
    [{ message: expect.stringContaining("secretsmanager:GetSecretValue") }],
  ]);
  expect((await world.cli("init planner --account 12")).stderr).toContain("12 digits");
});

test.each([
  [0, true],
  [2, true],
  [1, false],
])("the workflow's plan step, when plan exits %i", (code, passes) => {
  const script = `npx() { return ${code}; }; ${PLAN_STEP.replace("plan.md", "/dev/null")}; echo $?`;
  expect(execFileSync("bash", ["-c", script], { encoding: "utf8" }).trim() === "0").toBe(passes);
});
