/** Triggered by the events queue, which EventBridge fills with what IAM and EKS report. Turns each event into jobs. */

import { injectLambdaContext } from "@aws-lambda-powertools/logger/middleware";
import { parseEvent, route } from "@lanyard/engine";
import middy from "@middy/core";
import type { SQSBatchResponse, SQSEvent } from "aws-lambda";
import { deployed, type Environment } from "./shared/environment.ts";
import { eachMessage, NO_EARLY_TIMEOUT, publishMetrics } from "./shared/middleware.ts";

export const routeHandler = ({ runtime, logger, metrics }: Environment) =>
  middy<SQSEvent, SQSBatchResponse>(NO_EARLY_TIMEOUT)
    .use(injectLambdaContext(logger, { resetKeys: true }))
    .use(publishMetrics(metrics))
    .handler(
      eachMessage(runtime, async ({ body, messageId, attributes }) => {
        logger.setCorrelationId(messageId);
        const event = parseEvent(body);
        logger.setCorrelationId(event.id ?? messageId);
        await route(runtime, event, Number(attributes.SentTimestamp));
        logger.info("Routed", { from: event.service, call: event.call, account: event.account, actor: event.actor });
      }),
    );

export const handler = deployed("route", routeHandler);
