/** What the functions may do with pods' roles, and what a pod may do with its role. */

import { loadConfig, PRESETS } from "@lanyard/core/config";
import { statementsOf } from "@lanyard/core/documents";
import { accountTemplate, describeDeployment, describeEnrolment } from "@lanyard/deployment";
import { allows } from "@lanyard/sandbox";
import { expect, test } from "vitest";
import { HOME, MEMBER } from "../../support/accounts.ts";
import { DNS, EVERYWHERE, EXPORTER, may, roleFor, withWorkloads } from "../../support/pod-roles.ts";
import { aWorldWithProd } from "../../support/workloads.ts";
import { configOf } from "../../support/world.ts";

const iam = (resource, account = HOME) => `arn:aws:iam::${account}:${resource}`;

function targetFor(file) {
  const { config } = loadConfig(configOf(file));
  return { config, stage: "production", partition: "aws", account: HOME, region: "us-east-1" };
}

function permissionsUnder(file, account) {
  const target = targetFor(file);
  const { roles } = account === HOME ? describeDeployment(target) : describeEnrolment(target, account);
  const { inlinePolicy, attached } = roles.find(({ id }) => id === "reconcile" || id === "account");
  const statements = [inlinePolicy, ...attached.map(({ document }) => document)].flatMap(statementsOf);
  return (action, resource, boundary?) => {
    const context = { "iam:PermissionsBoundary": boundary && iam(`policy/${boundary}`, account) };
    return allows(statements, { action: `iam:${action}`, resource: iam(resource, account), context });
  };
}

const own = (name) => `eks-lanyard/boundaries/lanyard-production-${name}`;

test.each([HOME, MEMBER])("in %s, roles are made only under the two paths, each with its own boundaries", (account) => {
  const workloads = { dns: DNS, exporter: { ...EXPORTER, boundary: "ours" } };
  const namespaces = [{ match: "web", ...EVERYWHERE, boundary: "teams" }];
  const can = permissionsUnder(withWorkloads(workloads, { customResources: true }, { namespaces }), account);
  const boundaries = [
    own("workloads"),
    own("workloads-karpenter"),
    "ours",
    own("namespaces"),
    "teams",
    "other",
    undefined,
  ];
  for (const action of ["CreateRole", "PutRolePolicy", "AttachRolePolicy", "PutRolePermissionsBoundary"]) {
    const allowedOn = (role) => boundaries.filter((boundary) => can(action, `role/${role}`, boundary));
    expect(allowedOn("eks-lanyard/workloads/new")).toEqual(boundaries.slice(0, 3));
    expect(allowedOn("eks-lanyard/namespaces/new")).toEqual(boundaries.slice(3, 5));
    expect([...allowedOn("admin"), ...allowedOn("eks-lanyard/admin")]).toEqual([]);
  }
  expect(can("DeleteRolePermissionsBoundary", "role/eks-lanyard/workloads/new", own("workloads"))).toBe(false);

  const afterwards = permissionsUnder(withWorkloads(undefined), account);
  expect(afterwards("DeleteRole", "role/eks-lanyard/namespaces/old")).toBe(true);
  expect(afterwards("CreateRole", "role/eks-lanyard/workloads/new", own("workloads"))).toBe(false);
});

test("with both sections, the template that enrols an account still fits CloudFormation's 51,200 bytes", () => {
  const target = targetFor(withWorkloads({ dns: DNS }, { customResources: true }));
  expect(accountTemplate(target).length).toBeLessThanOrEqual(51_200);
});

test("no boundary can be edited, even by an iam section that has the path /", () => {
  const file = withWorkloads({ exporter: { ...EXPORTER, boundary: "ours" } }, {}, { iam: { path: "/" } });
  const can = permissionsUnder(file, HOME);
  const editable = [own("workloads"), own("namespaces"), "ours", "other"].filter((name) =>
    can("CreatePolicyVersion", `policy/${name}`),
  );
  expect(editable).toEqual(["other"]);
});

test("a pod that is allowed everything still cannot change IAM, EKS access or Lanyard, beyond its preset", async () => {
  const statements = [{ Effect: "Allow", Action: "*", Resource: "*" }];
  const world = await aWorldWithProd(
    withWorkloads({
      wide: { ...EVERYWHERE, serviceAccount: "web/wide", statements },
      karpenter: { ...EVERYWHERE, preset: "karpenter", with: { nodeRoles: "nodes" }, statements },
    }),
  );
  await world.settle();
  const [wide, karpenter] = ["web/wide", "kube-system/karpenter"].map((pod) => roleFor(world, pod));
  const inHome = (service, resource) => `arn:aws:${service}:us-east-1:${HOME}:${resource}`;
  for (const role of [wide, karpenter]) {
    const attempts = [
      ...["PutRolePolicy", "DeleteRolePermissionsBoundary", "TagRole", "PassRole"].map((name) => [
        `iam:${name}`,
        role.arn,
      ]),
      ["iam:CreateUser", iam("user/new")],
      ["iam:CreatePolicyVersion", role.boundary],
      ["sts:AssumeRole", iam("role/lanyard-production-account", MEMBER)],
      ["eks:CreateAccessEntry", world.clusterArn("prod")],
      ["eks:TagResource", world.clusterArn("prod")],
      ["dynamodb:PutItem", inHome("dynamodb", "table/lanyard-production")],
      ["sqs:SendMessage", inHome("sqs", "lanyard-production-events")],
      ["lambda:UpdateFunctionCode", inHome("lambda", "function:lanyard-production-reconcile")],
      ["s3:GetObject", "arn:aws:s3:::reports/today"],
    ];
    const allowed = attempts.filter(([action, resource]) => may(world, role, action, resource));
    expect(allowed.map(([action]) => action)).toEqual(["s3:GetObject"]);
  }
  const toEc2 = { "iam:PassedToService": "ec2.amazonaws.com" };
  expect([wide, karpenter].map((role) => may(world, role, "iam:PassRole", iam("role/nodes"), toEc2))).toEqual([
    false,
    true,
  ]);

  const pod = world.as({ role: wide.name });
  await expect(pod.tagRole(wide.name, { "lanyard/access/prod": "cluster-admin" })).rejects.toThrow("not authorized");

  const list = await world.cli("presets");
  expect(PRESETS.filter(({ name }) => !list.stdout.includes(name))).toEqual([]);
  expect((await world.cli("presets Karpenter")).stdout).toMatch(/nodeRoles: .*required.*iam:PassRole.*Taken from/s);
  expect(await world.cli("presets karpentr")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"karpenter"'),
  });
});
