/** Lambda's quota. The functions themselves run in the caller's process. */

import { GetAccountSettings$ } from "@aws-sdk/client-lambda";
import type { Service } from "./service.ts";

const DEFAULT_CONCURRENCY = 1000;

export const lambdaService = (): Service => ({
  protocol: "rest",
  sdk: { GetAccountSettings$ },
  operations: {
    GetAccountSettings: () => ({
      AccountLimit: { ConcurrentExecutions: DEFAULT_CONCURRENCY, UnreservedConcurrentExecutions: DEFAULT_CONCURRENCY },
    }),
  },
});
