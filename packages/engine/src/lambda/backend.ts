import { readFileSync } from "node:fs";
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics } from "@aws-lambda-powertools/metrics";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { loadConfig } from "@lanyard/core/config";
import { type FunctionName, METRIC_NAMESPACE, ROUTE_SESSION_POLICY } from "@lanyard/deployment";
import * as z from "zod";
import { createRuntime, type Lane, type Runtime, type RuntimeOptions } from "../runtime.ts";

/** What a function is made of. */
export interface Backend {
  runtime: Runtime;
  logger: Logger;
  metrics: Metrics;
}

export interface BackendOptions
  extends Pick<RuntimeOptions, "stage" | "account" | "region" | "configText" | "client" | "now"> {
  queues: Record<Lane, string>;
  logger?: Logger;
  metrics?: Metrics;
}

export function createBackend(name: FunctionName, { queues, ...options }: BackendOptions): Backend {
  const serviceName = `lanyard-${options.stage}`;
  const {
    logger = new Logger({ serviceName }),
    metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName }),
    ...rest
  } = options;
  const { config, digest } = loadConfig(options.configText);
  const runtime: Runtime = createRuntime({
    ...rest,
    config,
    configDigest: digest,
    ownCredentials: true,
    sessionPolicy: name === "route" ? ROUTE_SESSION_POLICY : undefined,
    observer: {
      log: (level, message, fields = {}) => logger[level](message, fields),
      count: (metric, value = 1) =>
        metrics.addMetric(metric, metric === "SweepAgeSeconds" ? "Seconds" : "Count", value),
    },
    async notify(scope, lane) {
      const correlationId = { DataType: "String", StringValue: String(logger.getCorrelationId() ?? "none") };
      const command = new SendMessageCommand({
        QueueUrl: queues[lane],
        MessageBody: scope,
        MessageAttributes: { correlationId },
      });
      await runtime.aws.client(SQSClient, runtime.account, runtime.region).send(command);
    },
  });
  return { runtime, logger, metrics };
}

const environment = z.object({
  AWS_REGION: z.string(),
  LANYARD_STAGE: z.string(),
  LANYARD_ACCOUNT: z.string(),
  LANYARD_WORK_QUEUE: z.string(),
  LANYARD_SWEEP_QUEUE: z.string(),
  LANYARD_CONFIG: z.string().default("lanyard.yaml"),
});

/** As the stack sets a function up. */
export function deployedBackend(name: FunctionName): Backend {
  const env = environment.parse(process.env);
  return createBackend(name, {
    stage: env.LANYARD_STAGE,
    account: env.LANYARD_ACCOUNT,
    region: env.AWS_REGION,
    configText: readFileSync(env.LANYARD_CONFIG, "utf8"),
    queues: { work: env.LANYARD_WORK_QUEUE, sweep: env.LANYARD_SWEEP_QUEUE },
  });
}
