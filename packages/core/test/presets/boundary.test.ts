import { describe, expect, test } from "vitest";
import * as names from "../../../deployment/src/names.ts";
import { checkPolicy } from "../../../sandbox/src/iam/policy.ts";
import { type BoundaryKind, boundaryDocument } from "../../src/config/presets/boundary.ts";
import { PRESETS } from "../../src/config/presets/list.ts";
import { needsOwnBoundary } from "../../src/config/presets/resolve.ts";
import { listOf, policySize, statementsOf } from "../../src/documents/iam-policy/document.ts";
import { asking, everyStatement, isChange, PLACE, published } from "./support.ts";

const within = (kind, target = PLACE) => asking(statementsOf(boundaryDocument(kind, target)));
const iam = (resource) => `arn:aws:iam::111122223333:${resource}`;
const arn = (service, resource) => `arn:aws:${service}:eu-west-1:111122223333:${resource}`;
const linked = (service) => `role/aws-service-role/${service}.amazonaws.com/AWSServiceRole`;

const LINKED_SERVICES = [
  "elasticloadbalancing",
  "fsx",
  "s3.data-source.lustre.fsx",
  "vpc-lattice",
  "delivery.logs",
  "eks",
];
const IAM_RESOURCES = [
  "role/admin",
  "user/ann",
  "group/ops",
  "policy/boundary",
  "instance-profile/node",
  "oidc-provider/a",
  ...LINKED_SERVICES.map(linked),
];
const createsLinked = (service) => `iam:CreateServiceLinkedRole ${linked(service)}`;
const onProfile = (action) => `iam:${action}InstanceProfile instance-profile/node`;

/** Every change to IAM that each boundary lets through, written apart from the presets' own data. */
const LET_THROUGH = {
  workloads: [],
  namespaces: [],
  "aws-load-balancer-controller": [createsLinked("elasticloadbalancing")],
  "aws-gateway-api-controller": [createsLinked("vpc-lattice"), createsLinked("delivery.logs")],
  "aws-fsx-csi-driver": [
    createsLinked("fsx"),
    ...["CreateServiceLinkedRole", "AttachRolePolicy", "PutRolePolicy"].map(
      (action) => `iam:${action} ${linked("s3.data-source.lustre.fsx")}`,
    ),
  ],
  karpenter: [
    ...IAM_RESOURCES.filter((resource) => resource.startsWith("role/")).map((role) => `iam:PassRole ${role}`),
    ...["Create", "Delete", "Tag", "AddRoleTo", "RemoveRoleFrom"].map(onProfile),
  ],
};

const KINDS: [string, BoundaryKind][] = [
  ["workloads", "workloads"],
  ["namespaces", "namespaces"],
  ...PRESETS.filter(needsOwnBoundary).map(({ name }): [string, BoundaryKind] => [name, { preset: name }]),
];

describe.each(KINDS)("the boundary for %s", (name, kind) => {
  const may = within(kind);

  test("is a valid managed policy, of actions that AWS publishes", async () => {
    const document = boundaryDocument(kind, { ...PLACE, partition: "aws-us-gov" });
    checkPolicy(JSON.stringify(document), "permissions");
    expect(policySize(document)).toBeLessThanOrEqual(6144);
    expect(JSON.stringify(document)).not.toMatch(/arn:(?!aws-us-gov:)/);
    for (const action of statementsOf(document).flatMap((one) => listOf(one.Action ?? one.NotAction)))
      if (action !== "*") expect(await published(action), action).not.toEqual([]);
  });

  test("lets through no change to IAM but its exceptions, and every read", async () => {
    const actions = await published("iam:*");
    const passed = actions.filter(isChange).flatMap(({ action }) =>
      IAM_RESOURCES.filter((resource) =>
        may(action, iam(resource), {
          "iam:AWSServiceName": resource.split("/")[2] ?? "eks.amazonaws.com",
          "iam:PassedToService": "ec2.amazonaws.com",
          "aws:RequestTag/karpenter.k8s.aws/ec2nodeclass": "default",
          "aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass": "default",
        }),
      ).map((resource) => `${action} ${resource}`),
    );
    expect(passed.sort()).toEqual([...LET_THROUGH[name]].sort());
    expect(actions.filter((one) => may(one.action, "*") === isChange(one))).toEqual([]);
    expect(actions.filter((one) => !isChange(one) && !may(one.action, iam("role/admin")))).toEqual([]);
  });

  test("lets through no change to EKS access, sign-in or the organization", async () => {
    const services = [
      "eks",
      "sso",
      "sso-directory",
      "identitystore",
      "identity-sync",
      "organizations",
      "rolesanywhere",
    ];
    const actions = (await Promise.all(services.map((service) => published(`${service}:*`)))).flat();
    const passed = actions.filter((one) => isChange(one) && may(one.action, "*")).map(({ action }) => action);
    expect(passed.sort()).toEqual([
      "eks:CancelUpdate",
      "eks:StartInsightsRefresh",
      "eks:UpdateClusterVersion",
      "eks:UpdateEksAnywhereSubscription",
      "eks:UpdateNodegroupConfig",
      "eks:UpdateNodegroupVersion",
    ]);
  });

  test.each(["production", "dev"])("keeps a pod from the deployment %s, and not from its neighbours", (stage) => {
    const reconcile = arn("lambda", `function:${names.functionName(stage, "reconcile")}`);
    const bus = arn("events", "event-bus/default");
    const attempts: [string, string, Record<string, string>?][] = [
      ["dynamodb:PutItem", arn("dynamodb", `table/${names.tableName(stage)}`)],
      ["sqs:SendMessage", arn("sqs", names.queueName(stage, "work"))],
      ["lambda:UpdateFunctionCode", reconcile],
      ["lambda:InvokeFunction", `${reconcile}:1`],
      ["lambda:DeleteEventSourceMapping", arn("lambda", "event-source-mapping:1"), { "lambda:FunctionArn": reconcile }],
      ["events:DisableRule", arn("events", `rule/${names.ruleName(stage, "iam")}`)],
      ["events:PutEvents", bus, { "events:source": "lanyard" }],
      ["events:DeleteEventBus", arn("events", `event-bus/${names.busName(stage)}`)],
      ["events:PutEvents", arn("events", `event-bus/${names.busName(stage)}`)],
      ["scheduler:DeleteSchedule", arn("scheduler", `schedule/default/${names.functionName(stage, "tick")}`)],
      ["secretsmanager:GetSecretValue", arn("secretsmanager", `secret:${names.secretPrefix(stage)}ci-Ab12Cd`)],
      ["ssm:PutParameter", arn("ssm", `parameter/lanyard/${stage}/pins/prod`)],
      ["logs:DeleteLogGroup", arn("logs", `log-group:/aws/lambda/${names.functionName(stage, "route")}`)],
      ["cloudwatch:DeleteAlarms", arn("cloudwatch", `alarm:lanyard-${stage}-sweep`)],
      ["cloudwatch:PutMetricData", "*", { "cloudwatch:namespace": names.METRIC_NAMESPACE }],
      ["cloudformation:UpdateStack", arn("cloudformation", "stack/lanyard/1")],
      ["cloudformation:UpdateStack", arn("cloudformation", `stack/StackSet-lanyard-${stage}-1/2`)],
    ];
    for (const attempt of attempts) {
      const [action, resource, context] = attempt;
      expect(may(action, resource, context), action).toBe(false);
      const [, ...neighbour] = JSON.parse(JSON.stringify(attempt).replace(/lanyard/gi, "orders"));
      expect(may(action, neighbour[0], neighbour[1]), action).toBe(true);
    }
    expect(may("sts:AssumeRole", `arn:aws:iam::444455556666:role/${names.roleName(stage, "account")}`)).toBe(false);
    for (const action of [
      "events:RemovePermission",
      "events:UpdateEventBus",
      "cloudtrail:StopLogging",
      "sts:AssumeRoot",
    ])
      expect(may(action, bus), action).toBe(false);
  });

  test("lets a workload chain to another role, and never a namespace", () => {
    expect(may("sts:AssumeRole", iam("role/reports"))).toBe(kind !== "namespaces");
  });
});

test("an exception holds only under its condition, and in the boundary's account", () => {
  const may = within({ preset: "karpenter" });
  const toEc2 = { "iam:PassedToService": "ec2.amazonaws.com" };
  expect(may("iam:PassRole", iam("role/node"), { "iam:PassedToService": "lambda.amazonaws.com" })).toBe(false);
  expect(may("iam:PassRole", iam("role/node"))).toBe(false);
  expect(may("iam:PassRole", iam("role/lanyard-production-reconcile"), toEc2)).toBe(false);
  expect(may("iam:PassRole", "arn:aws:iam::444455556666:role/node", toEc2)).toBe(false);
  expect(may("iam:AddRoleToInstanceProfile", iam("instance-profile/bastion"))).toBe(false);
  expect(
    may("iam:TagInstanceProfile", iam("instance-profile/bastion"), {
      "aws:RequestTag/karpenter.k8s.aws/ec2nodeclass": "a",
    }),
  ).toBe(false);
});

test("resources under other names can be protected too", () => {
  const table = arn("dynamodb", "table/access");
  const document = boundaryDocument("workloads", { ...PLACE, alsoProtect: [table] });
  expect(asking(statementsOf(document))("dynamodb:PutItem", table)).toBe(false);
});

test.each(PRESETS)("all that $name allows passes its boundary", async (preset) => {
  for (const partition of ["aws", "aws-cn"]) {
    const place = { ...PLACE, partition };
    const may = within(needsOwnBoundary(preset) ? { preset: preset.name } : "workloads", place);
    const blocked: string[] = [];
    for (const { Action, Resource, Condition = {} } of everyStatement(preset, place)) {
      const context = Object.assign({}, ...Object.values(Condition));
      for (const { action } of (await Promise.all(Action.map(published))).flat())
        blocked.push(
          ...Resource.filter((resource) => !may(action, resource, context)).map((resource) => `${action} ${resource}`),
        );
    }
    expect(blocked).toEqual([]);
  }
});
