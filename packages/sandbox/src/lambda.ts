/** Lambda's quota, and Invoke. The functions themselves run in the caller's process. */

import { GetAccountSettings$, Invoke$ } from "@aws-sdk/client-lambda";
import type { Cloud } from "./cloud.ts";
import { allows, statementsIn } from "./iam/policy.ts";
import { arnIn, type Call, refuse, type Service } from "./service.ts";

const DEFAULT_CONCURRENCY = 1000;
const LARGEST_PAYLOAD = 6 * 2 ** 20;
const INVOKE = "lambda:InvokeFunction";

function functionIn(call: Call): string {
  const name = String(call.input.FunctionName);
  return name.startsWith("arn:") ? name : arnIn(call, "lambda", `function:${name}`);
}

function eventIn(payload: string): unknown {
  if (Buffer.byteLength(payload) > LARGEST_PAYLOAD)
    refuse("RequestTooLargeException", "The request is too large.", 413);
  try {
    return JSON.parse(payload || "{}");
  } catch {
    return refuse("InvalidRequestContentException", "Could not parse request body into json.");
  }
}

/** The handler is told nothing of the caller. From another account, the function's own policy must allow it too. */
async function invoke(cloud: Cloud, payload: string, call: Call) {
  const { account, caller } = call;
  const resource = functionIn(call);
  const [, , , region, owner] = resource.split(":");
  const found = region === call.region ? cloud.functions.get(resource) : undefined;
  const context = { "aws:PrincipalOrgID": cloud.organization?.idFor(account) };
  const statements = statementsIn(found?.policy ?? "{}");
  if (owner !== account && !allows(statements, { action: INVOKE, resource, context, principal: ["AWS", [account]] }))
    refuse(
      "AccessDeniedException",
      `User: ${caller.arn} is not authorized to perform: ${INVOKE} on resource: ${resource}`,
      403,
    );
  if (!found) return refuse("ResourceNotFoundException", `Function not found: ${resource}`, 404);
  return found.handler(eventIn(payload)).then(
    (result) => ({ Payload: JSON.stringify(result ?? null) }),
    ({ name, message }: Error) => ({
      FunctionError: "Unhandled",
      Payload: JSON.stringify({ errorType: name, errorMessage: message }),
    }),
  );
}

export const lambdaService = (cloud: Cloud): Service => ({
  protocol: "rest",
  sdk: { GetAccountSettings$, Invoke$ },
  permissions: (call) => [
    call.action === "Invoke"
      ? { action: INVOKE, resource: functionIn(call) }
      : { action: `lambda:${call.action}`, resource: "*" },
  ],
  operations: {
    GetAccountSettings: () => ({
      AccountLimit: { ConcurrentExecutions: DEFAULT_CONCURRENCY, UnreservedConcurrentExecutions: DEFAULT_CONCURRENCY },
    }),
    Invoke: ({ Payload }: { Payload: string }, call: Call) => invoke(cloud, Payload, call),
  },
});
