import { createHash, randomUUID } from "node:crypto";
import type { CreateQueueRequest, ReceiveMessageRequest, SendMessageRequest } from "@aws-sdk/client-sqs";
import type { Clock } from "./clock.ts";
import { arnIn, type Call, type Caller, refuse, type Service } from "./service.ts";

export interface Message {
  id: string;
  body: string;
  attributes: SendMessageRequest["MessageAttributes"];
  sentAt: number;
  visibleAt: number;
  receives: number;
  /** The Lambda functions that it came through, which AWS keeps in the trace header. */
  lineage: string[];
}

/** Lambda stops a chain of messages once it has invoked one function about this often. */
const RECURSION_LIMIT = 16;

export class Queue {
  readonly messages = new Map<string, Message>();
  readonly #queues: Queues;
  readonly #settings: Record<string, string | undefined>;

  constructor(queues: Queues, settings: Record<string, string | undefined>) {
    this.#queues = queues;
    this.#settings = settings;
  }

  send(body: string, attributes?: Message["attributes"], lineage: string[] = []): string {
    const [id, sentAt] = [randomUUID(), this.#queues.clock.now()];
    this.messages.set(id, { id, body, attributes, sentAt, visibleAt: sentAt, receives: 0, lineage });
    return id;
  }

  receive(count: number): Message[] {
    const now = this.#queues.clock.now();
    const { deadLetterTargetArn, maxReceiveCount } = JSON.parse(this.#settings.RedrivePolicy ?? "{}");
    const received: Message[] = [];
    for (const message of this.messages.values()) {
      if (received.length === count) break;
      if (message.visibleAt > now) continue;
      if (message.receives >= maxReceiveCount) {
        this.messages.delete(message.id);
        this.#queues.at(deadLetterTargetArn)?.send(message.body);
      } else {
        message.receives++;
        message.visibleAt = now + Number(this.#settings.VisibilityTimeout ?? 30) * 1000;
        received.push(message);
      }
    }
    return received;
  }
}

const longest = (chains: { lineage: string[] }[]) =>
  chains.reduce((found: string[], { lineage }) => (lineage.length > found.length ? lineage : found), []);

export class Queues {
  readonly clock: Clock;
  readonly byArn = new Map<string, Queue>();
  readonly #invocations = new Set<{ name: string; lineage: string[] }>();

  constructor(clock: Clock) {
    this.clock = clock;
  }

  at(arn: string): Queue | undefined {
    return this.byArn.get(arn);
  }

  /**
   * Invokes a function with a batch, as Lambda does. Gives nothing when Lambda would stop the batch as a recursive
   * loop; its messages then come again, and end as dead letters.
   */
  async invoke<T>(
    { name, allowRecursion }: { name: string; allowRecursion?: boolean },
    batch: Message[],
    handler: () => Promise<T>,
  ): Promise<T | undefined> {
    const lineage = longest(batch);
    if (!allowRecursion && lineage.filter((earlier) => earlier === name).length >= RECURSION_LIMIT) return undefined;
    const invocation = { name, lineage: [...lineage, name] };
    this.#invocations.add(invocation);
    return handler().finally(() => this.#invocations.delete(invocation));
  }

  /** A function's session has the function's name. Of several invocations at once, the longest chain counts. */
  lineageOf({ arn }: Caller): string[] {
    return longest([...this.#invocations].filter(({ name }) => arn.endsWith(`/${name}`)));
  }
}

const md5 = (text: string) => createHash("md5").update(text).digest("hex");

export function sqsService(queues: Queues, endpoint: () => string): Service {
  const arnOf = (call: Call) =>
    arnIn(call, "sqs", String(call.input.QueueName ?? call.input.QueueUrl).replace(/.*\//, ""));
  const queue = (call: Call) =>
    queues.at(arnOf(call)) ?? refuse("QueueDoesNotExist", "The specified queue does not exist.");
  const urlOf = (call: Call) => ({ QueueUrl: `${endpoint()}/${call.account}/${call.input.QueueName}` });
  return {
    protocol: "json",
    permissions: (call) => [{ action: `sqs:${call.action}`, resource: arnOf(call) }],
    operations: {
      CreateQueue({ Attributes = {} }: CreateQueueRequest, call: Call) {
        if (!queues.at(arnOf(call))) queues.byArn.set(arnOf(call), new Queue(queues, Attributes));
        return urlOf(call);
      },
      GetQueueUrl: (_input: object, call: Call) => queue(call) && urlOf(call),
      GetQueueAttributes: (_input: object, call: Call) => ({
        Attributes: { QueueArn: arnOf(call), ApproximateNumberOfMessages: String(queue(call).messages.size) },
      }),
      SendMessage: ({ MessageBody = "", MessageAttributes }: SendMessageRequest, call: Call) => ({
        MessageId: queue(call).send(MessageBody, MessageAttributes, queues.lineageOf(call.caller)),
        MD5OfMessageBody: md5(MessageBody),
      }),
      ReceiveMessage: ({ MaxNumberOfMessages = 1 }: ReceiveMessageRequest, call: Call) => ({
        Messages: queue(call)
          .receive(MaxNumberOfMessages)
          .map(({ id, body }) => ({ MessageId: id, ReceiptHandle: id, Body: body, MD5OfBody: md5(body) })),
      }),
      DeleteMessage: ({ ReceiptHandle }: { ReceiptHandle: string }, call: Call) =>
        void queue(call).messages.delete(ReceiptHandle),
    },
  };
}
