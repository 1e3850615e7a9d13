import { SQS } from "@aws-sdk/client-sqs";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../src/index.ts";

test.each([
  [false, 16],
  [true, 40],
])(
  "with allowRecursion %s, a function that keeps sending to its own queue runs %i times of 40",
  async (allowRecursion, runs) => {
    const sandbox = await Sandbox.start({ manualClock: true });
    onTestFinished(() => sandbox.close());
    sandbox.iam().create("role", "worker", "/", { attached: ["arn:aws:iam::aws:policy/AdministratorAccess"] });
    const sqs = new SQS(sandbox.clientConfig({ role: "worker", session: "echo" }));
    const { QueueUrl } = await sqs.createQueue({ QueueName: "loop" });
    const queue = sandbox.queues.at(`arn:aws:sqs:${sandbox.region}:${sandbox.account}:loop`);
    const send = () => sqs.sendMessage({ QueueUrl, MessageBody: "again" });

    await send();
    let count = 0;
    while (count < 40 && (await sandbox.queues.invoke({ name: "echo", allowRecursion }, queue.receive(1), send)))
      count++;
    expect(count).toBe(runs);
  },
);
