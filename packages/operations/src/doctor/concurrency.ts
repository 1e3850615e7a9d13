import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { describeQueues } from "@lanyard/deployment";
import type { Runtime } from "@lanyard/engine";
import { failed, passed, type Result } from "./result.ts";

/** A new account may run only 10 calls at once. A sweep could then take them all, and hold up tick and revocations. */
export async function checkConcurrency({ aws, account, region, stage }: Runtime): Promise<Result> {
  const { AccountLimit } = await aws.client(LambdaClient, account, region).send(new GetAccountSettingsCommand());
  const available = AccountLimit?.UnreservedConcurrentExecutions ?? 0;
  const readers = describeQueues(stage).reduce((sum, { concurrency }) => sum + concurrency, 0);
  const message = `Lambda's unreserved concurrency in ${region} is ${available}. The queues' readers can take ${readers}, and tick needs one more.`;
  return available > readers
    ? passed(message)
    : failed(
        message,
        `In Service Quotas, raise Lambda's "Concurrent executions" for ${region}, or reserve less for other functions.`,
      );
}
