import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import type { Metrics } from "@aws-lambda-powertools/metrics";
import { MalformedMessage, messageOf, type Runtime } from "@lanyard/engine";
import type { MiddlewareObj } from "@middy/core";
import type { Context, SQSEvent, SQSRecord } from "aws-lambda";

/** The lease, not middy's timer, is what ends the work in time. */
export const NO_EARLY_TIMEOUT = { timeoutEarlyInMillis: 0 };

/** Most invocations count nothing, and Powertools' own middleware would warn of each. */
export function publishMetrics(metrics: Metrics): MiddlewareObj {
  const publish = () => void (metrics.hasStoredMetrics() && metrics.publishStoredMetrics());
  return { after: publish, onError: publish };
}

/** Only the messages that fail are delivered again, and a malformed one is dropped. */
export function eachMessage({ observer }: Runtime, handle: (record: SQSRecord, context: Context) => Promise<void>) {
  async function handleOrLog(record: SQSRecord, context: Context) {
    const { messageId } = record;
    try {
      await handle(record, context);
    } catch (error) {
      if (!(error instanceof MalformedMessage)) {
        observer.log("error", "A message failed", { messageId, error: messageOf(error) });
        throw error;
      }
      observer.log("warn", "Dropped a malformed message", { messageId, why: error.message });
      observer.count("EventsDropped");
    }
  }
  return (event: SQSEvent, context: Context) =>
    processPartialResponse(event, handleOrLog, new BatchProcessor(EventType.SQS), {
      context,
      throwOnFullBatchFailure: false,
      processInParallel: false,
    });
}
