/** Sends one command, bounds the wait, and says so when what came back is not an answer from AWS. */

import { GetAccountAuthorizationDetailsCommand } from "@aws-sdk/client-iam";
import { formatDuration, SECOND } from "@lanyard/core";
import type { HttpResponse, Pluggable } from "@smithy/types";
import { isNamed } from "../errors.ts";

/** For one attempt. Four of them fit into the life of the shortest function. */
export const HTTP_TIMEOUTS = {
  connectionTimeout: 5 * SECOND,
  requestTimeout: 10 * SECOND,
  throwOnRequestTimeout: true,
  // For an answer that stops halfway.
  socketTimeout: 25 * SECOND,
};

/** For a person who is waiting. */
export interface CallTimeout {
  /** For one call, with all its attempts. */
  limit: number;
  /** Called when a call has had no answer for a few seconds. */
  onSlow?(service: string): void;
}

const SLOW = 3 * SECOND;

/** AWS was not reached, or something else answered in its place. */
export class NoAnswer extends Error {}

export interface Client {
  config: { serviceId: string };
  middlewareStack: { use(plugin: never): void };
  send(command: never, options?: { abortSignal?: AbortSignal; requestTimeout?: number }): unknown;
}

/** IAM and STS answer in XML, so a proxy's page with status 200 would otherwise read as an empty list. */
const webPageCheck: Pluggable<object, object> = {
  applyToStack: (stack) =>
    stack.add(
      (next) => async (request) => {
        const result = await next(request);
        const { statusCode, headers, body } = result.response as HttpResponse;
        if (!/^text\/html/i.test(headers["content-type"] ?? "")) return result;
        body?.destroy?.();
        const message = `A web page (HTTP ${statusCode}) came back in place of AWS's answer, as from a proxy or a sign-in portal.`;
        // The SDK retries by the status.
        throw Object.assign(new NoAnswer(message), { $metadata: { httpStatusCode: statusCode } });
      },
      { step: "deserialize", priority: "low", name: "webPageCheck" },
    ),
};

export function refusingWebPages<T extends Client>(client: T): T {
  client.middlewareStack.use(webPageCheck as never);
  return client;
}

function explain(error: unknown, service: string): unknown {
  if (isNamed(error, "TimeoutError")) return new NoAnswer(`${service} did not answer in time.`, { cause: error });
  const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
  return status && isNamed(error, "Unknown", "SyntaxError", "Error") && !(error instanceof NoAnswer)
    ? new NoAnswer(`${service} answered HTTP ${status}, with nothing that can be read.`, { cause: error })
    : error;
}

export async function send(client: Client, command: object, signal?: AbortSignal, timeout?: CallTimeout) {
  const service = client.config.serviceId;
  const overdue = timeout && AbortSignal.timeout(timeout.limit);
  const abortSignal = signal && overdue ? AbortSignal.any([signal, overdue]) : (signal ?? overdue);
  // One page of this holds up to a thousand roles, with their policies.
  const requestTimeout = command instanceof GetAccountAuthorizationDetailsCommand ? 25 * SECOND : undefined;
  const notice = timeout?.onSlow && setTimeout(timeout.onSlow, SLOW, service);
  try {
    // The SDK reuses its middleware only for calls with no options.
    return await client.send(
      command as never,
      abortSignal || requestTimeout ? { abortSignal, requestTimeout } : undefined,
    );
  } catch (error) {
    if (!timeout || !overdue?.aborted || !isNamed(error, "AbortError")) throw explain(error, service);
    throw new NoAnswer(`${service} did not answer in ${formatDuration(timeout.limit)}.`, { cause: error });
  } finally {
    clearTimeout(notice);
  }
}
