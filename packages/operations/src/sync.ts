import { CreateTableCommand, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { isFailure, UserError } from "@lanyard/core";
import { tableDefinition } from "@lanyard/deployment";
import {
  accountSweeps,
  isNamed,
  jobsDueBy,
  type Runtime,
  readDeployment,
  reconcile,
  saveDeployment,
  saveJobs,
  withOrganization,
} from "@lanyard/engine";
import pMap from "p-map";
import { putBoundaries } from "./boundaries.ts";
import { type Connection, RUNTIME } from "./connection.ts";
import { howToDeploy } from "./doctor/result.ts";
import { readFleetStatus } from "./status.ts";

/** Short, so that a sync which is killed does not keep a scope from the next one for long. */
const COMMAND_LEASE = 90_000;
/** How long it waits, with nothing else to do, for AWS to catch up or for another holder to finish. */
const MAX_IDLE_WAIT = 30_000;
const POLL = 250;
const SCOPES_AT_ONCE = 8;

export interface SyncOptions {
  progress?(scope: string): void;
  wait(duration: number): Promise<unknown>;
}

export async function createTable({ table, stage }: Runtime): Promise<void> {
  await table.client.send(new CreateTableCommand(tableDefinition(stage))).catch((error) => {
    if (!isNamed(error, "ResourceInUseException")) throw error;
  });
  const waiter = { client: table.client, maxWaitTime: 120, minDelay: 1, maxDelay: 2 };
  await waitUntilTableExists(waiter, { TableName: table.name });
}

export async function refuseOtherConfig(runtime: Runtime): Promise<void> {
  const { configDigest, stage } = runtime;
  const deployed = await readDeployment(runtime);
  if (!deployed || deployed.uninstalled || deployed.configDigest === configDigest) return;
  throw new UserError(
    `The stage ${stage} was deployed with a different configuration, and the two would undo each other. ` +
      `Deploy this file ${howToDeploy(runtime)}. Or see what it would change with \`lanyard plan\`.`,
  );
}

/** One full sweep and all the work that it leads to. Gives the scopes whose work it had to leave. */
export async function sweepAll(base: Runtime, { progress, wait }: SyncOptions): Promise<string[]> {
  const woken = new Set<string>();
  const runtime = { ...base, notify: async (scope: string) => void woken.add(scope) };
  const { now } = runtime;
  const work = (scopes: Iterable<string>) =>
    pMap(
      scopes,
      async (scope) => {
        progress?.(scope);
        return (await reconcile(runtime, scope, now() + COMMAND_LEASE)) !== "busy";
      },
      { concurrency: SCOPES_AT_ONCE },
    );
  const sweeps = accountSweeps(await withOrganization(runtime));
  await saveJobs(runtime, sweeps);
  await work(sweeps.map(({ scope }) => scope));

  for (let waited = 0; ; ) {
    const jobs = (await jobsDueBy(runtime, now() + MAX_IDLE_WAIT - waited)).filter(
      ({ dueAt, settling }) => settling || dueAt <= now(),
    );
    const due = new Set([...woken, ...jobs.flatMap(({ scope, dueAt }) => (dueAt <= now() ? scope : []))]);
    woken.clear();
    if (due.size + jobs.length === 0) return [];
    if ((await work(due)).includes(true)) continue;
    if (waited >= MAX_IDLE_WAIT) return [...due];
    await wait(POLL);
    waited += POLL;
  }
}

/** Records the file as the one in force, and sweeps. Gives the scopes whose lease another process held. */
export async function applyConfig({ [RUNTIME]: runtime, wait }: Connection, progress: SyncOptions["progress"]) {
  const { configDigest, configText, now } = runtime;
  await refuseOtherConfig(runtime);
  const boundaryStage = await putBoundaries(runtime);
  await saveDeployment(runtime, { configDigest, configText, at: now(), boundaryStage }, "sync");
  return sweepAll(runtime, { progress, wait });
}

export async function sync(connection: Connection, options: { createTable?: boolean; progress(scope: string): void }) {
  if (options.createTable) await createTable(connection[RUNTIME]);
  const busy = await applyConfig(connection, options.progress);
  const { requests, findings } = await readFleetStatus(await withOrganization(connection[RUNTIME]));
  const refusals = requests.filter(({ state }) => state !== "granted" && state !== "expired");
  const failed = busy.length > 0 || [...refusals, ...findings].some(({ reason }) => isFailure(reason));
  return { refusals, findings, busy, failed };
}
