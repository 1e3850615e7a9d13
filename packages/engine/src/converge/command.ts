import { setTimeout as sleep } from "node:timers/promises";
import { GetCallerIdentityCommand } from "@aws-sdk/client-sts";
import { MINUTE, UserError } from "@lanyard/core";
import type { Runtime } from "../runtime.ts";
import { withLease } from "../state/lease.ts";
import { commit } from "./commit.ts";
import { createPass, type Pass } from "./pass.ts";

const LONGEST_COMMAND = 10 * MINUTE;
const LEASE_TERM = MINUTE;
const TRIES = 120;

export async function readCallerArn({ aws, account, region }: Runtime): Promise<string> {
  return (await aws.sts(account, region).send(new GetCallerIdentityCommand())).Arn ?? "";
}

/** Runs a person's command as a pass of its own, once the scope is free. */
export async function runCommandPass<T>(runtime: Runtime, scope: string, work: (pass: Pass) => Promise<T>): Promise<T> {
  const caller = await readCallerArn(runtime);
  for (let tries = 0; tries < TRIES; tries++) {
    const time = { deadline: runtime.now() + LONGEST_COMMAND, term: LEASE_TERM };
    const result = await withLease(runtime, scope, time, async (lease) => {
      const pass = createPass(runtime, scope, lease, [{ name: "command", actor: caller }]);
      pass.history.caller = caller;
      try {
        return { value: await work(pass) };
      } finally {
        // An ordinary pass sets the times and retries that this one would have.
        pass.requeue.add(...pass.requeue.repeated.map((name) => ({ name })));
        await commit(pass);
      }
    });
    if (result !== "busy") return result.value;
    await sleep(250);
  }
  throw new UserError(`Lanyard is busy with ${scope}. Try again in a minute.`);
}
