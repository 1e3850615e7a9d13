/** Triggered by the work and sweep queues, whose messages each name a scope. Does that scope's due jobs. */

import { injectLambdaContext } from "@aws-lambda-powertools/logger/middleware";
import { reconcileQueued } from "@lanyard/engine";
import middy from "@middy/core";
import type { SQSBatchResponse, SQSEvent } from "aws-lambda";
import { deployed, type Environment } from "./shared/environment.ts";
import { eachMessage, NO_EARLY_TIMEOUT, publishMetrics } from "./shared/middleware.ts";

/** Leaves time to release the lease before Lambda stops the function. */
const MARGIN = 10_000;

export const reconcileHandler = ({ runtime, logger, metrics }: Environment) =>
  middy<SQSEvent, SQSBatchResponse>(NO_EARLY_TIMEOUT)
    .use(injectLambdaContext(logger, { resetKeys: true }))
    .use(publishMetrics(metrics))
    .handler(
      eachMessage(runtime, async ({ body: scope, messageId, messageAttributes }, context) => {
        logger.setCorrelationId(messageAttributes.correlationId?.stringValue ?? messageId);
        const deadline = runtime.now() + context.getRemainingTimeInMillis() - MARGIN;
        const result = await reconcileQueued(runtime, scope, deadline);
        logger.info("Reconciled", { scope, result });
      }),
    );

export const handler = deployed("reconcile", reconcileHandler);
