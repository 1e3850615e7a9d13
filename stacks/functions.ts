import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import {
  type Deployment,
  FUNCTION_FILES,
  type FunctionName,
  LAMBDA,
  type LambdaFunction,
  type Role,
} from "@lanyard/deployment";
import { type Policies, roleArgs } from "./iam.ts";
import type { Place } from "./placement.ts";
import type { Queues } from "./queues.ts";

interface Needs {
  configText: string;
  table?: sst.aws.Dynamo;
  queues: Queues;
  policies: Policies;
}

/** SST bundles this code into its own program, so import.meta does not lead to the package. */
export const packageFolder = (): string =>
  dirname(createRequire(join($cli.paths.root, "sst.config.ts")).resolve("eks-lanyard/package.json"));

/** Gives the folder that SST zips: the package's prebuilt code, and the configuration. */
function assembleBundle(id: FunctionName, configText: string): string {
  const folder = join($cli.paths.work, "lanyard", $app.stage, id);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  copyFileSync(join(packageFolder(), "dist/functions", `${id}.mjs`), join(folder, FUNCTION_FILES.code));
  writeFileSync(join(folder, FUNCTION_FILES.config), configText);
  return folder;
}

function createFunction(place: Place, lambda: LambdaFunction, role: aws.iam.RoleArgs | undefined, needs: Needs) {
  const { id, vpc } = lambda;
  const urls = Object.entries(lambda.queueUrls).map(([name, queue]) => [name, needs.queues[queue].url]);
  const { name, options } = place(id);
  const made = new sst.aws.Function(
    name,
    {
      name: lambda.name,
      bundle: assembleBundle(id, needs.configText),
      handler: LAMBDA.handler,
      runtime: LAMBDA.runtime,
      architecture: LAMBDA.architecture,
      memory: `${lambda.megabytes} MB`,
      timeout: `${lambda.seconds} seconds`,
      environment: { ...lambda.environment, ...Object.fromEntries(urls) },
      vpc: vpc && { privateSubnets: vpc.subnets, securityGroups: vpc.securityGroups },
      // `sst dev` would hand this role's credentials to a laptop.
      dev: false,
      retries: lambda.retries,
      transform: { role, logGroup: { name: lambda.logGroup, retentionInDays: LAMBDA.logDays } },
    },
    { ...options, dependsOn: needs.table?.nodes.table },
  );
  for (const { id: statementId, principal, organization: principalOrgId } of lambda.invokers ?? []) {
    const { name, options } = place(id, statementId);
    const permission = { function: made.name, statementId, action: "lambda:InvokeFunction", principal, principalOrgId };
    new aws.lambda.Permission(name, permission, options);
  }
  if (lambda.allowRecursion) {
    const { name, options } = place(id, "recursion");
    new aws.lambda.FunctionRecursionConfig(name, { functionName: made.name, recursiveLoop: "Allow" }, options);
  }
  return made;
}

export function createFunctions(
  place: Place,
  deployment: Deployment,
  needs: Needs,
): Map<FunctionName, sst.aws.Function> {
  const { functions, roles, queues, schedule } = deployment;
  const roleOf = (id: Role["id"]) =>
    roles.filter((role) => role.id === id).map((role) => roleArgs(role, needs.policies))[0];
  const made = new Map(functions.map((lambda) => [lambda.id, createFunction(place, lambda, roleOf(lambda.id), needs)]));
  const arnOf = (id: FunctionName) => made.get(id)?.arn ?? "";

  for (const { id, reader, batchSize, concurrency } of queues) {
    const { name, options } = place(id, "mapping");
    const mapping = {
      eventSourceArn: needs.queues[id].arn,
      functionName: arnOf(reader),
      batchSize,
      functionResponseTypes: ["ReportBatchItemFailures"],
      scalingConfig: { maximumConcurrency: concurrency },
    };
    new aws.lambda.EventSourceMapping(name, mapping, options);
  }

  const { name, options } = place("every-minute");
  const transform = { schedule: { name: schedule.name }, role: roleOf("schedule") };
  new sst.aws.CronV2(name, { schedule: schedule.expression, function: arnOf(schedule.calls), transform }, options);
  return made;
}
