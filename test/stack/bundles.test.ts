import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { EC2 } from "@aws-sdk/client-ec2";
import { FUNCTIONS } from "@lanyard/deployment";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { withLaterSections } from "../support/stack/files.ts";
import { messages, startLambda } from "../support/stack/lambda.ts";
import { ACCOUNT, synth } from "../support/stack/synth.ts";

const FILE = `
version: 1
clusters: [{ match: { name: "*" }, mode: enforce, discoverNodes: true }]
allow:
  - { principals: [role/developer], clusters: { name: "*" }, access: [view] }
  - { principals: [role/node], clusters: { name: "*" }, node: [linux] }
`;

const buildOf = (name) => stack.builds[stack.one("Function", name).id.replace(/Function$/, "")];

function deployed(name) {
  const { handler, environment, timeout } = stack.one("Function", name);
  const { name: roleName, assumeRolePolicy: trust } = stack.one("Role", name);
  const role = { name: roleName, trust, policies: stack.policiesOf(name) };
  return [name, { folder: buildOf(name).out, handler, timeout, variables: environment.variables, role }];
}

let stack;
let sandbox;
let admin;
let invoke;
let sweep;
beforeAll(async () => {
  stack = await synth(JSON.stringify(withLaterSections(parse(FILE))));
  ({ sandbox, admin, invoke, sweep } = await startLambda(Object.fromEntries(FUNCTIONS.map(deployed))));
});
afterAll(() => sandbox?.close());

describe.each(FUNCTIONS)("%s", (name) => {
  const limit = name === "reconcile" ? 1536 : 1024;

  test(`is at most ${limit} KiB`, () => {
    const { size } = statSync(join(buildOf(name).out, "index.mjs"));
    console.log(`${name}: ${Math.round(size / 1024)} KiB`);
    expect(size).toBeLessThanOrEqual(limit * 1024);
  });

  test("has lanyard.yaml in its archive", () => {
    expect(readFileSync(buildOf(name).zip).includes("lanyard.yaml")).toBe(true);
  });
});

test("the bundles, under the stack's roles, admit a self-managed node and turn a tag into access", async () => {
  await admin.startCluster("prod");
  await admin.createRole("developer");
  const node = await admin.createRole("node");
  await admin.iam.createInstanceProfile({ InstanceProfileName: "nodes" });
  await admin.iam.addRoleToInstanceProfile({ InstanceProfileName: "nodes", RoleName: "node" });
  await new EC2(sandbox.clientConfig()).runInstances({
    ...{ MinCount: 1, MaxCount: 1, IamInstanceProfile: { Name: "nodes" } },
    TagSpecifications: [{ ResourceType: "instance", Tags: [{ Key: "kubernetes.io/cluster/prod", Value: "owned" }] }],
  });
  await sweep("prod");
  expect(await admin.entriesOf("prod")).toContain(node);
  expect(admin.levelOf("prod", "developer")).toBeUndefined();

  await admin.tagRole("developer", { "lanyard/access/prod": "view" });
  const detail = { eventName: "TagRole", requestParameters: { roleName: "developer" } };
  await invoke("route", messages(JSON.stringify({ source: "aws.iam", account: ACCOUNT, region: "us-east-1", detail })));
  await invoke("reconcile", messages(admin.clusterArn("prod")));
  expect(admin.levelOf("prod", "developer")).toBe("view");
});

test("the alarms watch the namespace and dimensions that a function writes", async () => {
  const written = (await invoke("tick", {})).find((line) => line._aws);
  const [{ Namespace, Dimensions, Metrics }] = written._aws.CloudWatchMetrics;
  const dimensions = Object.fromEntries(Dimensions[0].map((key) => [key, written[key]]));
  expect(Metrics.map(({ Name }) => Name)).toContain(stack.one("MetricAlarm", "stale-sweep").metricName);
  for (const name of ["stale-sweep", "failing-revocation", "held-removal"]) {
    const alarm = stack.one("MetricAlarm", name);
    expect([alarm.namespace, alarm.dimensions]).toEqual([Namespace, dimensions]);
  }
});
