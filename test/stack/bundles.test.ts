import { execFile } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { EC2 } from "@aws-sdk/client-ec2";
import { Admin } from "@lanyard/cli/local/admin";
import { provisionQueues, provisionTable, queueUrl } from "@lanyard/cli/local/provision";
import { Sandbox } from "@lanyard/sandbox";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ACCOUNT, synth } from "../support/stack/synth.ts";

const FUNCTIONS = ["route", "reconcile", "tick"];
const FILE = `
version: 1
clusters: [{ match: { name: "*" }, mode: enforce, discoverNodes: true }]
allow:
  - { principals: [role/developer], clusters: { name: "*" }, access: [view] }
  - { principals: [role/node], clusters: { name: "*" }, node: [linux] }
`;

let stack;
let sandbox;
let admin;
beforeAll(async () => {
  [stack, sandbox] = await Promise.all([synth(FILE), Sandbox.start()]);
  admin = new Admin(sandbox);
  await Promise.all([provisionTable(sandbox, "production"), provisionQueues(sandbox, "production")]);
  for (const role of FUNCTIONS.map((name) => stack.one("Role", name))) {
    await admin.createRole(role.name, {}, JSON.parse(role.assumeRolePolicy));
    for (const { name, policy } of role.inlinePolicies) {
      await admin.iam.putRolePolicy({ RoleName: role.name, PolicyName: name, PolicyDocument: policy });
    }
  }
});
afterAll(() => sandbox?.close());

const buildOf = (name) => stack.builds[stack.one("Function", name).id.replace(/Function$/, "")];

/** As Lambda would: from the function's own folder, with its environment and its role. Gives what it printed. */
async function invoke(name, event) {
  const { handler, environment, timeout } = stack.one("Function", name);
  const [file, exported] = handler.split(".");
  const program = `
    import { ${exported} as handler } from "./${file}.mjs";
    await handler(${JSON.stringify(event)}, { awsRequestId: "1", getRemainingTimeInMillis: () => ${timeout * 1000} });`;
  const credentials = sandbox.credentialsFor({ role: stack.one("Role", name).name });
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith("AWS_"))),
    ...environment.variables,
    LANYARD_WORK_QUEUE: queueUrl(sandbox, "production", "work"),
    LANYARD_SWEEP_QUEUE: queueUrl(sandbox, "production", "sweep"),
    AWS_ENDPOINT_URL: sandbox.endpoint,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
  const options = { cwd: buildOf(name).out, env };
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], options);
  return stdout.match(/^\{.*/gm)?.map((line) => JSON.parse(line)) ?? [];
}

const messages = (...bodies) => ({
  Records: bodies.map((body, index) => ({
    messageId: String(index),
    body,
    attributes: { SentTimestamp: String(Date.now()) },
    messageAttributes: {},
  })),
});

describe.each(FUNCTIONS)("%s", (name) => {
  test("is at most 1 MiB", () => {
    const { size } = statSync(join(buildOf(name).out, "index.mjs"));
    console.log(`${name}: ${Math.round(size / 1024)} KiB`);
    expect(size).toBeLessThanOrEqual(1024 * 1024);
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
  const statusOfCluster = async () => (await admin.eks.describeCluster({ name: "prod" })).cluster.status;
  await expect.poll(statusOfCluster, { timeout: 30_000 }).toBe("ACTIVE");

  await invoke("tick", {});
  await invoke("reconcile", messages(`arn:aws:iam::${ACCOUNT}:root`, admin.clusterArn("prod")));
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
