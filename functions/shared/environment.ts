import { readFileSync } from "node:fs";
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics } from "@aws-lambda-powertools/metrics";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { loadConfig } from "@lanyard/core/config";
import { type FunctionName, METRIC_NAMESPACE, ROUTE_SESSION_POLICY } from "@lanyard/deployment";
import { createRuntime, type Lane, type Runtime, type RuntimeOptions } from "@lanyard/engine";
import type { Context } from "aws-lambda";
import * as z from "zod";

/** What a handler works with: on Lambda, or in the sandbox. */
export interface Environment {
  runtime: Runtime;
  logger: Logger;
  metrics: Metrics;
}

export interface EnvironmentOptions
  extends Pick<RuntimeOptions, "stage" | "account" | "region" | "configText" | "client" | "now"> {
  queues: Record<Lane, string>;
  logger?: Logger;
  metrics?: Metrics;
}

export function createEnvironment(name: FunctionName, { queues, ...options }: EnvironmentOptions): Environment {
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

const variables = z.object({
  AWS_REGION: z.string(),
  LANYARD_STAGE: z.string(),
  LANYARD_ACCOUNT: z.string(),
  LANYARD_WORK_QUEUE: z.string(),
  LANYARD_SWEEP_QUEUE: z.string(),
  LANYARD_CONFIG: z.string().default("lanyard.yaml"),
});

/** The handler that Lambda calls. It is made on first use, so that the sandbox can import the same file. */
export function deployed<Event, Result>(
  name: FunctionName,
  handlerFor: (environment: Environment) => (event: Event, context: Context) => Promise<Result>,
) {
  let handler: ReturnType<typeof handlerFor> | undefined;
  return (event: Event, context: Context) => {
    handler ??= handlerFor(createEnvironment(name, deployedOptions()));
    return handler(event, context);
  };
}

function deployedOptions(): EnvironmentOptions {
  const env = variables.parse(process.env);
  return {
    stage: env.LANYARD_STAGE,
    account: env.LANYARD_ACCOUNT,
    region: env.AWS_REGION,
    configText: readFileSync(env.LANYARD_CONFIG, "utf8"),
    queues: { work: env.LANYARD_WORK_QUEUE, sweep: env.LANYARD_SWEEP_QUEUE },
  };
}
