/** Invoked by `lanyard elevate` and `lanyard elevations`. Records what a person asks or answers, once STS confirms who. */

import { injectLambdaContext } from "@aws-lambda-powertools/logger/middleware";
import type { ElevationReply } from "@lanyard/core/elevation";
import { serveElevationCall } from "@lanyard/engine";
import middy from "@middy/core";
import { deployed, type Environment } from "./shared/environment.ts";
import { NO_EARLY_TIMEOUT } from "./shared/middleware.ts";

export const elevateHandler = ({ runtime, logger }: Environment) =>
  middy<unknown, ElevationReply>(NO_EARLY_TIMEOUT)
    // The event holds the caller's session token.
    .use(injectLambdaContext(logger, { resetKeys: true, logEvent: false }))
    .before(({ context }) => logger.setCorrelationId(context.awsRequestId))
    .handler((event) => serveElevationCall(runtime, event));

export const handler = deployed("elevate", elevateHandler);
