/** Stands in for Lambda: it hands the real handlers their messages and their schedule. */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics } from "@aws-lambda-powertools/metrics";
import { MINUTE, SECOND } from "@lanyard/core";
import { loadConfig } from "@lanyard/core/config";
import { policyOf } from "@lanyard/core/documents";
import {
  CONSUMERS,
  DEFAULT_STAGE,
  describeFunctions,
  type FunctionName,
  functionArn,
  METRIC_NAMESPACE,
  permissionsFor,
  QUEUES,
  type QueueName,
  type Target,
  TIMEOUTS,
} from "@lanyard/deployment";
import { type ClientSettings, jobsDueBy } from "@lanyard/engine";
import { elevateHandler } from "@lanyard/functions/elevate";
import { createEnvironment } from "@lanyard/functions/environment";
import { reconcileHandler } from "@lanyard/functions/reconcile";
import { routeHandler } from "@lanyard/functions/route";
import { tickHandler } from "@lanyard/functions/tick";
import type { Message, Sandbox } from "@lanyard/sandbox";
import type { Context, SQSEvent } from "aws-lambda";
import {
  invokePolicyOf,
  provisionQueues,
  provisionRoles,
  provisionRules,
  provisionTable,
  queueArn,
  queueUrl,
  ROLE,
} from "./provision.ts";

export interface LocalOptions {
  stage?: string;
  /** Overrides for the functions' AWS clients. */
  client?: ClientSettings;
  /** Gets each line that the functions print: JSON logs and metrics. */
  print?(line: string): void;
}

const POLLERS: Record<QueueName, number> = { events: 1, work: 4, sweep: 2 };

const recordOf = ({ id, body, sentAt, attributes = {} }: Message) => ({
  messageId: id,
  body,
  attributes: { SentTimestamp: String(sentAt) },
  messageAttributes: Object.fromEntries(
    Object.entries(attributes).map(([name, { StringValue }]) => [name, { stringValue: StringValue }]),
  ),
});

function functionsFor(
  sandbox: Sandbox,
  target: Target,
  configText: string,
  { client, print = () => {} }: LocalOptions,
) {
  const { stage, account, region } = target;
  const console = { log: print, debug: print, info: print, warn: print, error: print };
  const serviceName = `lanyard-${stage}`;
  const environmentOf = (name: FunctionName) => {
    const policy = JSON.stringify(policyOf(permissionsFor(name, target)));
    return createEnvironment(name, {
      ...{ stage, account, region, configText, now: sandbox.clock.now },
      client: { ...sandbox.clientConfig({ role: ROLE, session: name, policy }), ...client },
      queues: { work: queueUrl(sandbox, stage, "work"), sweep: queueUrl(sandbox, stage, "sweep") },
      // Powertools has no setting for where it prints.
      logger: Object.assign(new Logger({ serviceName }), { console } as object),
      metrics: Object.assign(new Metrics({ namespace: METRIC_NAMESPACE, serviceName }), { console } as object),
    });
  };
  const tick = environmentOf("tick");
  return {
    route: routeHandler(environmentOf("route")),
    reconcile: reconcileHandler(environmentOf("reconcile")),
    tick: tickHandler(tick),
    elevate: target.config.elevation && elevateHandler(environmentOf("elevate")),
    described: describeFunctions(target),
    agenda: tick.runtime,
    polls: target.config.clusters.some(({ customResources }) => customResources),
  };
}

export class LocalBackend {
  readonly stage: string;
  readonly #sandbox: Sandbox;
  readonly #options: LocalOptions;
  #functions?: ReturnType<typeof functionsFor>;

  private constructor(sandbox: Sandbox, options: LocalOptions) {
    this.stage = options.stage ?? DEFAULT_STAGE;
    this.#sandbox = sandbox;
    this.#options = options;
  }

  /** With the table and the queues, and nothing deployed yet. */
  static async create(sandbox: Sandbox, options: LocalOptions = {}): Promise<LocalBackend> {
    const backend = new LocalBackend(sandbox, options);
    await provisionTable(sandbox, backend.stage);
    await provisionQueues(sandbox, backend.stage);
    return backend;
  }

  /** The roles that the stack and the account templates make. `lanyard sync` needs them too, for other accounts. */
  makeRoles(configText: string): Target {
    const { partition, account, region } = this.#sandbox;
    const target = { config: loadConfig(configText).config, stage: this.stage, partition, account, region };
    provisionRoles(this.#sandbox, target);
    return target;
  }

  /** The first deployment, or a new one over it. The next tick records it and starts a sweep. */
  deploy(configText: string): void {
    const target = this.makeRoles(configText);
    provisionRules(this.#sandbox, target);
    this.#functions = functionsFor(this.#sandbox, target, configText, this.#options);
    const arn = functionArn(target, "elevate");
    const elevate = this.#functions.described.find(({ id }) => id === "elevate");
    if (!elevate) this.#sandbox.functions.delete(arn);
    else
      this.#sandbox.functions.set(arn, {
        policy: invokePolicyOf(elevate, target),
        handler: (event) => this.elevate(event),
      });
  }

  /** What Lambda does with an Invoke that it has allowed. */
  async elevate(event: unknown) {
    return this.#functions?.elevate?.(event, this.#contextOf("elevate"));
  }

  queue(name: QueueName | "dead") {
    const queue = this.#sandbox.queues.at(queueArn(this.#sandbox, this.stage, name));
    if (!queue) throw new Error(`The ${name} queue has been deleted.`);
    return queue;
  }

  #contextOf(name: FunctionName): Context {
    const { now } = this.#sandbox.clock;
    const deadline = now() + TIMEOUTS[name] * SECOND;
    return {
      functionName: name,
      awsRequestId: randomUUID(),
      getRemainingTimeInMillis: () => deadline - now(),
    } as Context;
  }

  /** Delivers one batch, if there is one. What fails stays in the queue, to come again. */
  async poll(name: QueueName): Promise<boolean> {
    if (!this.#functions) return false;
    const queue = this.queue(name);
    const { reader, batchSize } = CONSUMERS[name];
    const messages = queue.receive(batchSize);
    if (messages.length === 0) return false;
    const event = { Records: messages.map(recordOf) } as SQSEvent;
    const handler = this.#functions[reader];
    const allowRecursion = this.#functions.described.some((one) => one.id === reader && one.allowRecursion);
    const result = await this.#sandbox.queues.invoke({ name: reader, allowRecursion }, messages, () =>
      handler(event, this.#contextOf(reader)),
    );
    for (const { id } of messages) {
      if (result?.batchItemFailures.every(({ itemIdentifier }) => itemIdentifier !== id)) queue.messages.delete(id);
    }
    return true;
  }

  /** As on Lambda, a tick that fails is only logged: another follows. */
  async tick(): Promise<void> {
    await this.#functions?.tick({}, this.#contextOf("tick")).catch((error: Error) => {
      this.#options.print?.(JSON.stringify({ level: "ERROR", message: "A tick failed", error: error.message }));
    });
  }

  /** Delivers messages until there are none, without letting any time pass. */
  async drain(): Promise<void> {
    while ((await this.poll("events")) || (await this.poll("work")) || (await this.poll("sweep")));
  }

  /** Lets time pass on a manual clock, with a tick whenever work falls due, and each minute if ticks poll. */
  async advance(duration: number): Promise<void> {
    const { clock } = this.#sandbox;
    const end = clock.now() + duration;
    await this.drain();
    while (clock.now() < end) {
      const jobs = this.#functions ? await jobsDueBy(this.#functions.agenda, end).catch(() => [{ dueAt: 0 }]) : [];
      // A job that is overdue is waiting for a lease to run out.
      const times = jobs.map(({ dueAt }) => (dueAt > clock.now() ? dueAt : clock.now() + MINUTE));
      if (this.#functions?.polls) times.push(clock.now() + MINUTE);
      clock.advance(Math.min(end, clock.nextTimer ?? end, ...times) - clock.now());
      await this.tick();
      await this.drain();
    }
  }

  /** Works on the real clock until the signal. It ticks twice a second, where AWS ticks once a minute. */
  async run(signal: AbortSignal): Promise<void> {
    const repeat = async (work: () => Promise<unknown>, rest: number) => {
      while (!signal.aborted) if (!(await work())) await sleep(rest);
    };
    const pollers = QUEUES.flatMap((name) =>
      Array.from({ length: POLLERS[name] }, () => repeat(() => this.poll(name), 10)),
    );
    await Promise.all([repeat(() => this.tick(), 500), ...pollers]);
  }
}
