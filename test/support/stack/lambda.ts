/** Runs built functions against the sandbox as Lambda would: from their own folders, with their environments and roles. */

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Admin } from "@lanyard/cli/local/admin";
import { provisionQueues, provisionTable, queueUrl } from "@lanyard/cli/local/provision";
import { Sandbox } from "@lanyard/sandbox";
import { expect } from "vitest";

export const messages = (...bodies) => ({
  Records: bodies.map((body, index) => ({
    messageId: String(index),
    body,
    attributes: { SentTimestamp: String(Date.now()) },
    messageAttributes: {},
  })),
});

/** `functions` gives each one's `folder`, `handler`, `timeout`, `variables` and `role`, which has its `policies` inline first. */
export async function startLambda(functions, region = "us-east-1") {
  const sandbox = await Sandbox.start({ region });
  const admin = new Admin(sandbox);
  await Promise.all([provisionTable(sandbox, "production"), provisionQueues(sandbox, "production")]);
  for (const { name: RoleName, trust, policies } of Object.values(functions).map(({ role }) => role)) {
    const [inline, ...managed] = policies;
    await admin.createRole(RoleName, {}, JSON.parse(trust));
    await admin.iam.putRolePolicy({ RoleName, PolicyName: inline.name, PolicyDocument: inline.policy });
    for (const { name, policy } of managed) {
      const { Policy } = await admin.iam.createPolicy({ PolicyName: name, PolicyDocument: policy });
      await admin.iam.attachRolePolicy({ RoleName, PolicyArn: Policy.Arn });
    }
  }

  /** Gives what it printed. */
  async function invoke(name, event) {
    const { folder, handler, timeout, variables, role } = functions[name];
    const [file, exported] = handler.split(".");
    const program = `
      import { ${exported} as handler } from "./${file}.mjs";
      await handler(${JSON.stringify(event)}, { awsRequestId: "1", getRemainingTimeInMillis: () => ${timeout * 1000} });`;
    const credentials = sandbox.credentialsFor({ role: role.name });
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith("AWS_"))),
      ...variables,
      LANYARD_WORK_QUEUE: queueUrl(sandbox, "production", "work"),
      LANYARD_SWEEP_QUEUE: queueUrl(sandbox, "production", "sweep"),
      AWS_REGION: region,
      AWS_ENDPOINT_URL: sandbox.endpoint,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    };
    const options = { cwd: folder, env };
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], options);
    return stdout.match(/^\{.*/gm)?.map((line) => JSON.parse(line)) ?? [];
  }

  /** Waits for the cluster to be active, then runs the first tick and sweep. */
  async function sweep(cluster) {
    const status = async () => (await admin.eks.describeCluster({ name: cluster })).cluster.status;
    await expect.poll(status, { timeout: 30_000 }).toBe("ACTIVE");
    await invoke("tick", {});
    await invoke("reconcile", messages(`arn:aws:iam::${sandbox.account}:root`, admin.clusterArn(cluster)));
  }

  return { sandbox, admin, invoke, sweep };
}
