/** People who ask for and approve elevations. It needs no test runner. */

import { provisionPermissionSet } from "@lanyard/cli/local/permission-sets";
import { loadConfig } from "@lanyard/core/config";
import { digestOfTerms } from "@lanyard/core/elevation";
import { functionArn } from "@lanyard/deployment";
import { createRuntime, signCall } from "@lanyard/engine";

export const ELEVATION_RULE = {
  who: ["sso:Developers"],
  clusters: { name: "*" },
  access: ["admin:web", "edit:api"],
  maxDuration: "2h",
  approvers: ["sso:TeamLeads"],
};

/** Makes a permission set's role, with no event. The function gives a person who has signed in to it. */
export function permissionSet({ sandbox, backend }, name, account = sandbox.account) {
  const arn = provisionPermissionSet(sandbox, backend.stage, name, account);
  const role = arn.replace(/.*\//, "");
  return Object.assign((session) => ({ account, role, session }), { arn, role });
}

/** Two developers and their lead. Make them before a deployment, whose first sweep finds their roles. */
export function aTeam(world) {
  const [developers, leads] = ["Developers", "TeamLeads"].map((name) => permissionSet(world, name));
  return { developers, leads, ana: developers("ana@example.com"), ben: developers("ben"), lee: leads("lee") };
}

export const levelOfPerson = (world, cluster, who, namespace?) =>
  world.sandbox.levelOf(world.cluster(cluster), who, namespace);

export const elevationBindings = (world, cluster) =>
  ["rolebindings", "clusterrolebindings"]
    .flatMap((resource) => world.cluster(cluster).objects.list(resource))
    .filter(({ metadata }) => metadata.name.includes("-elevation-"));

/** What a command would send. `to` changes the deployment that it is signed for. */
export function signedBy({ sandbox, backend }, who, call, to = {}) {
  const { account, region, partition, clock } = sandbox;
  const home = { account, region, partition, stage: backend.stage };
  const { config } = loadConfig("version: 1");
  const runtime = createRuntime({ ...home, config, client: sandbox.clientConfig(who), now: clock.now } as never);
  return signCall(runtime, functionArn({ ...home, ...to }, "elevate"), call);
}

/** Straight to the function. Throws when the function fails. */
export const callAs = async (world, who, call) => world.backend.elevate(await signedBy(world, who, call));

export function requestFor(cluster, word, duration) {
  const [level, namespace] = word.split(":");
  return { action: "request", cluster, access: [{ kind: "access", level, namespace }], duration, reason: "INC-4711" };
}

export const approvalOf = (elevation) => ({ action: "approve", id: elevation.id, shown: digestOfTerms(elevation) });

/** Runs a command with a person's own credentials, and reads its JSON if there is any. */
export async function runAs(world, who, command, io = {}) {
  const client = { ...world.sandbox.clientConfig(who), maxAttempts: 1 };
  const result = await world.cli(command, { client, ...io });
  return { ...result, json: result.stdout.startsWith("{") ? JSON.parse(result.stdout) : undefined };
}

/** Asks, has it approved, and lets Lanyard act. Gives its id. */
export async function elevate(world, who, approver, what = "prod admin:web --for 1h") {
  const asked = await runAs(world, who, `elevate ${what} --reason INC-4711 --json`);
  if (asked.code !== 0) throw new Error(asked.stderr);
  await world.drain();
  if (approver) await runAs(world, approver, `elevations approve ${asked.json.id}`);
  await world.drain();
  return asked.json.id;
}

export const elevationSeenBy = async (world, who, id) =>
  (await callAs(world, who, { action: "list", id })).elevations[0];
