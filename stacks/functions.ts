import type { Target } from "@lanyard/deployment";
import { type FunctionName, functionName, QUEUES, roleName, serviceTrust, TIMEOUTS } from "@lanyard/deployment";
import { bundleFunction } from "./bundle.ts";
import { logicalName } from "./naming.ts";
import { CONSUMERS, type Queues } from "./queues.ts";
import { functionRole } from "./roles.ts";

const MEGABYTES: Record<FunctionName, number> = { route: 512, reconcile: 1024, tick: 512 };

function createFunction(name: FunctionName, target: Target, table: sst.aws.Dynamo, queues: Queues) {
  const { config, stage, account } = target;
  // Only reconcile calls Kubernetes.
  const vpc = name === "reconcile" ? config.deploy.vpc : undefined;
  return new sst.aws.Function(
    logicalName(name),
    {
      name: functionName(stage, name),
      bundle: bundleFunction(name),
      handler: "index.handler",
      runtime: "nodejs24.x",
      architecture: "arm64",
      memory: `${MEGABYTES[name]} MB`,
      timeout: `${TIMEOUTS[name]} seconds`,
      environment: {
        LANYARD_STAGE: stage,
        LANYARD_ACCOUNT: account,
        LANYARD_WORK_QUEUE: queues.work.url,
        LANYARD_SWEEP_QUEUE: queues.sweep.url,
      },
      vpc: vpc && { privateSubnets: vpc.subnets, securityGroups: vpc.securityGroups },
      // `sst dev` would hand this role's credentials to a laptop.
      dev: false,
      // The next tick is the retry.
      retries: name === "tick" ? 0 : undefined,
      transform: { role: functionRole(name, target, vpc !== undefined) },
    },
    { dependsOn: [table.nodes.table] },
  );
}

export function createFunctions(target: Target, table: sst.aws.Dynamo, queues: Queues): void {
  const create = (name: FunctionName) => createFunction(name, target, table, queues);
  const functions = { route: create("route"), reconcile: create("reconcile"), tick: create("tick") };

  for (const queue of QUEUES) {
    const { reader, batchSize, concurrency } = CONSUMERS[queue];
    new aws.lambda.EventSourceMapping(logicalName(queue, "mapping"), {
      eventSourceArn: queues[queue].arn,
      functionName: functions[reader].arn,
      batchSize,
      functionResponseTypes: ["ReportBatchItemFailures"],
      scalingConfig: { maximumConcurrency: concurrency },
    });
  }

  new sst.aws.CronV2("EveryMinute", {
    schedule: "rate(1 minute)",
    function: functions.tick.arn,
    transform: {
      schedule: { name: functionName(target.stage, "tick") },
      role: {
        name: roleName(target.stage, "schedule"),
        assumeRolePolicy: JSON.stringify(serviceTrust("scheduler", target.account)),
      },
    },
  });
}
