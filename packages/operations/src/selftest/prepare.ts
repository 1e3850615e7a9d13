/** Everything before the question: it only reads. */

import { randomBytes } from "node:crypto";
import { formatSelector, formatTagKey } from "@lanyard/core/requests";
import { type ClusterContext, corePath, messageOf, type Runtime, readCallerArn, readDeployment } from "@lanyard/engine";
import { howToDeploy } from "../doctor/result.ts";
import { chooseRequest, type Request, ruleToAdd } from "./request.ts";
import { type TestRole, testRole, trustOnly } from "./roles.ts";
import { Failure, type Run } from "./run.ts";

export async function assertDeployed(runtime: Runtime): Promise<string> {
  const deployed = await readDeployment(runtime);
  if (!deployed || deployed.uninstalled)
    throw new Failure(`No functions are running for the stage ${runtime.stage}.`, `Deploy it ${howToDeploy(runtime)}.`);
  if (deployed.configDigest === runtime.configDigest) return "Lanyard is deployed.";
  throw new Failure("The deployed configuration is not this file.", "Leave out --config, or deploy the file.");
}

export function assertEnforced({ cluster }: ClusterContext): string {
  if (cluster.enforce)
    return `Lanyard enforces on it, by ${cluster.backend === "entries" ? "access entries" : "aws-auth"}.`;
  throw new Failure(
    `Lanyard ${cluster.settings ? "only observes" : "does not manage"} ${cluster.name}, so it would grant nothing.`,
    "Choose another cluster, or give this one `mode: enforce` under `clusters`, and deploy.",
  );
}

/** A binding needs its namespace to exist, and an access entry does not. */
async function namespacesToChooseFrom({ cluster, api }: ClusterContext): Promise<string[] | undefined> {
  if (cluster.backend === "entries") return undefined;
  try {
    await api.awsAuth();
    return (await api.kube.list(corePath("namespaces"))).map(({ metadata }) => metadata.name);
  } catch (error) {
    throw new Failure(messageOf(error), "On aws-auth, selftest itself must reach the cluster, as an admin.");
  }
}

export async function findRequest(context: ClusterContext): Promise<Request> {
  const request = chooseRequest(context, randomBytes(3).toString("hex"), await namespacesToChooseFrom(context));
  if (request) return request;
  throw new Failure(
    `No allow rule lets a new role ask for access to ${context.cluster.name}.`,
    `Add this under \`allow\` in lanyard.yaml, and deploy: ${ruleToAdd(context)}`,
  );
}

export async function planRoles(
  { pass: { runtime }, cluster }: ClusterContext,
  request: Request,
): Promise<Pick<Run, "roles" | "tagKey" | "trust">> {
  const role = (letter: string, path = request.path): TestRole =>
    testRole(runtime, cluster.arn, path, request.namePattern.replace("*", letter));
  const { account, region, name } = cluster;
  return {
    roles: {
      ...{ expiring: role("a"), untagged: role("b"), spare: role("c") },
      reserved: role("d", "/aws-reserved/sso.amazonaws.com/"),
    },
    tagKey: formatTagKey(
      "access",
      formatSelector({ account: account === runtime.account ? undefined : account, region, name }),
    ),
    trust: trustOnly(await readCallerArn(runtime), runtime),
  };
}
