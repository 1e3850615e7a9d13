/** Triggered by a schedule, once a minute. Queues the scopes that have jobs due. */

import { injectLambdaContext } from "@aws-lambda-powertools/logger/middleware";
import { tick } from "@lanyard/engine";
import middy from "@middy/core";
import { deployed, type Environment } from "./shared/environment.ts";
import { NO_EARLY_TIMEOUT, publishMetrics } from "./shared/middleware.ts";

export const tickHandler = ({ runtime, logger, metrics }: Environment) =>
  middy(NO_EARLY_TIMEOUT)
    .use(injectLambdaContext(logger, { resetKeys: true }))
    .use(publishMetrics(metrics))
    .before(({ context }) => logger.setCorrelationId(context.awsRequestId))
    .handler(() => tick(runtime));

export const handler = deployed("tick", tickHandler);
