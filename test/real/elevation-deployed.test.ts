/** The function `elevate` as it is shipped: in both ways of deploying, as a bundle, and in `lanyard sandbox`. */

import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { STS } from "@aws-sdk/client-sts";
import { expect, onTestFinished, test } from "vitest";
import { ELEVATION_RULE, permissionSet, requestFor, signedBy } from "../support/elevation.ts";
import { ROOT } from "../support/manual.ts";
import { run } from "../support/real/installed.ts";
import { startMoto } from "../support/real/moto.ts";
import { tofuIn } from "../support/real/opentofu.ts";
import { startSandbox } from "../support/real/sandbox-command.ts";
import { plannedIn } from "../support/stack/compare.ts";
import { messages, startLambda } from "../support/stack/lambda.ts";
import { makeProject, synth } from "../support/stack/synth.ts";
import { configOf, HOUR } from "../support/world.ts";

const FILE = configOf({ allow: [], elevation: [{ ...ELEVATION_RULE, access: ["view"], approvers: "none" }] });
const LANYARD = join(ROOT, "dist/lanyard.js");

test("SST and Terraform both let enrolled accounts, and no others, invoke it", async () => {
  const file = configOf({
    elevation: [ELEVATION_RULE],
    accounts: [{ id: "444455556666" }],
    organization: { id: "o-a1b2c3d4e5" },
  });
  const [directory, moto, stack] = await Promise.all([makeProject(file), startMoto(), synth(file)]);
  onTestFinished(() => moto.stop());
  await run(directory, "node", LANYARD, "export", "terraform", "--out", "module");
  writeFileSync(join(directory, "main.tf"), 'module "lanyard" {\n  source = "./module"\n}\n');
  const tofu = tofuIn(directory, moto.endpoint, "us-east-1");
  await tofu("init");
  await tofu("plan", "-out=plan.bin");
  const planned = plannedIn(JSON.parse(await tofu("show", "-json", "plan.bin")), "module.lanyard");

  const name = "lanyard-production-elevate";
  const expected = [
    [name, "lambda:InvokeFunction", "444455556666", undefined],
    [name, "lambda:InvokeFunction", "*", "o-a1b2c3d4e5"],
  ];
  const ofTerraform = planned.filter(({ kind }) => kind === "permission");
  expect(ofTerraform.map((one) => [one.function_name, one.action, one.principal, one.principal_org_id])).toEqual(
    expected,
  );
  expect(stack.all("Permission").map((one) => [one.function, one.action, one.principal, one.principalOrgId])).toEqual(
    expected,
  );
});

test("the bundles, under the stack's roles, turn a signed call into a binding", async () => {
  const stack = await synth(FILE);
  const functions = ["reconcile", "tick", "elevate"].map((name) => {
    const { id, handler, environment, timeout } = stack.one("Function", name);
    const { name: roleName, assumeRolePolicy: trust } = stack.one("Role", name);
    const role = { name: roleName, trust, policies: stack.policiesOf(name) };
    const folder = stack.builds[id.replace(/Function$/, "")].out;
    return [name, { folder, handler, timeout, variables: environment.variables, role }];
  });
  const { sandbox, admin, invoke, sweep } = await startLambda(Object.fromEntries(functions));
  onTestFinished(() => sandbox.close());
  const world = { sandbox, backend: { stage: "production" } };
  const ana = permissionSet(world, "Developers")("ana");
  await admin.startCluster("prod");
  await sweep("prod");

  await invoke("elevate", await signedBy(world, ana, requestFor("prod", "view", HOUR)));
  const relay = `arn:aws:lambda:us-east-1:${sandbox.account}:function:lanyard-production-elevate`;
  await invoke("reconcile", messages(relay, admin.clusterArn("prod")));
  expect(sandbox.levelOf(admin.cluster("prod"), ana)).toBe("view");
});

test("lanyard sandbox --permission-set makes a role that people sign in to", async () => {
  const cwd = await makeProject(FILE);
  const command = `node ${LANYARD} sandbox --permission-set Developers --permission-set TeamLeads`;
  const { child, endpoint } = await startSandbox(command, { cwd });
  let printed = "";
  child.stderr.on("data", (text) => (printed += text));
  await expect.poll(() => printed).toContain("TeamLeads");
  const [RoleArn] = /arn:\S+Developers\S+/.exec(printed);
  const { Credentials } = await new STS({ endpoint }).assumeRole({ RoleArn, RoleSessionName: "ana@example.com" });
  const env = {
    ...process.env,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: Credentials.AccessKeyId,
    AWS_SECRET_ACCESS_KEY: Credentials.SecretAccessKey,
    AWS_SESSION_TOKEN: Credentials.SessionToken,
  };
  const { stdout } = await promisify(execFile)(process.execPath, [LANYARD, "elevations", "list", "--json"], { env });
  expect(JSON.parse(stdout)).toEqual({ version: 1, elevations: [] });
});
