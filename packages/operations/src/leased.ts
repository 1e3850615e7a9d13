import { setTimeout as sleep } from "node:timers/promises";
import { GetCallerIdentityCommand } from "@aws-sdk/client-sts";
import { UserError } from "@lanyard/core";
import { commit } from "@lanyard/engine/pass/commit";
import { Pass } from "@lanyard/engine/pass/pass";
import type { Runtime } from "@lanyard/engine/runtime";
import { wake } from "@lanyard/engine/state/jobs";
import { acquireLease } from "@lanyard/engine/state/lease";

const LEASE = 600_000;
const TRIES = 120;

export async function readCallerArn({ aws, account, region }: Runtime): Promise<string> {
  return (await aws.sts(account, region).send(new GetCallerIdentityCommand())).Arn ?? "";
}

/** Runs a command as a pass of its own, under the lease that the functions use. */
export async function withLease<T>(runtime: Runtime, scope: string, work: (pass: Pass) => Promise<T>): Promise<T> {
  const actor = await readCallerArn(runtime);
  for (let tries = 0; tries < TRIES; tries++) {
    const lease = await acquireLease(runtime, scope, runtime.now() + LEASE);
    if (!lease) {
      await sleep(250);
      continue;
    }
    const pass = new Pass(runtime, scope, lease, [
      { pk: scope, name: "command", dueAt: 0, lane: "work", generation: 0, actor },
    ]);
    try {
      return await work(pass);
    } finally {
      await commit(pass).finally(() => lease.release());
      // An ordinary pass sets the alarms and retries that this one would have.
      const names = new Set([...pass.retries.keys(), ...pass.alarms.keys()]);
      await wake(
        runtime,
        [...names].map((name) => ({ scope, name })),
      );
    }
  }
  throw new UserError(`Lanyard is busy with ${scope}. Try again in a minute.`);
}
