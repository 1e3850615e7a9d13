/** Puts into the sandbox what the stack and the account template put into AWS, from the same definitions. */

import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { CreateQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
import { type PolicyDocument, policyOf } from "@lanyard/core/documents";
import {
  accountRoleArn,
  accountRolePolicy,
  accountRoleTrust,
  defaultBusArn,
  eventPatterns,
  FUNCTIONS,
  forwardsFrom,
  permissionsFor,
  QUEUES,
  type QueueName,
  queueName,
  ruleName,
  type Target,
  tableDefinition,
} from "@lanyard/deployment";
import type { Sandbox } from "@lanyard/sandbox";

/** All three functions run as this role, each narrowed to its own permissions by a session policy. */
export const ROLE = "lanyard";

const REDELIVERY = { after: "360", times: 5 };

export const queueArn = ({ partition, region, account }: Sandbox, stage: string, queue: QueueName | "dead"): string =>
  `arn:${partition}:sqs:${region}:${account}:${queueName(stage, queue)}`;

export const queueUrl = ({ endpoint, account }: Sandbox, stage: string, queue: QueueName): string =>
  `${endpoint}/${account}/${queueName(stage, queue)}`;

export async function provisionTable(sandbox: Sandbox, stage: string): Promise<void> {
  const client = new DynamoDBClient(sandbox.clientConfig());
  const definition = tableDefinition(stage);
  await client.send(new CreateTableCommand(definition));
  await waitUntilTableExists({ client, maxWaitTime: 10, minDelay: 0.002, maxDelay: 0.1 }, definition);
}

export async function provisionQueues(sandbox: Sandbox, stage: string): Promise<void> {
  const sqs = new SQSClient(sandbox.clientConfig());
  const redrive = { deadLetterTargetArn: queueArn(sandbox, stage, "dead"), maxReceiveCount: REDELIVERY.times };
  const Attributes = { VisibilityTimeout: REDELIVERY.after, RedrivePolicy: JSON.stringify(redrive) };
  await sqs.send(new CreateQueueCommand({ QueueName: queueName(stage, "dead") }));
  for (const queue of QUEUES)
    await sqs.send(new CreateQueueCommand({ QueueName: queueName(stage, queue), Attributes }));
}

export function provisionRules(sandbox: Sandbox, target: Target): void {
  const { config, stage } = target;
  const add = (place: { account: string; region: string }, name: string, pattern: object, arn: string) =>
    sandbox.buses.bus(place).rules.set(ruleName(stage, name), { pattern, targets: new Map([["lanyard", arn]]) });

  for (const [name, pattern] of Object.entries(eventPatterns(config))) {
    add(sandbox, name, pattern, queueArn(sandbox, stage, "events"));
  }
  // An account that has left the file keeps its forwarding rules, as on AWS, and the bus refuses what they send.
  const senders = new Set([target.account, ...config.accounts.map(({ id }) => id)]);
  sandbox.buses.bus(sandbox).senders = senders;
  for (const account of senders) {
    for (const { name, pattern, region, possible } of forwardsFrom(target, account)) {
      if (possible) add({ account, region }, `forward-${name}`, pattern, defaultBusArn(target));
    }
  }
}

/** Straight into IAM's state: one role holds three functions' policies, which is more than the API would take. */
function putRole(sandbox: Sandbox, account: string, name: string, trust: object, policy: PolicyDocument) {
  const iam = sandbox.iam({ account });
  const role = iam.state.find("role", name) ?? iam.create("role", name);
  role.trust = JSON.stringify(trust);
  role.inline = { lanyard: JSON.stringify(policy) };
}

export function provisionRoles(sandbox: Sandbox, target: Target): void {
  const { config, partition, account } = target;
  const lambda = policyOf([
    { Effect: "Allow", Principal: { Service: "lambda.amazonaws.com" }, Action: "sts:AssumeRole" },
  ]);
  putRole(sandbox, account, ROLE, lambda, policyOf(FUNCTIONS.flatMap((name) => permissionsFor(name, target))));

  const trust = accountRoleTrust(target, [
    `arn:${partition}:iam::${account}:role/${ROLE}`,
    `arn:${partition}:iam::${account}:root`,
  ]);
  for (const { id } of config.accounts.filter(({ id }) => id !== account)) {
    const name = accountRoleArn(target, id).replace(/.*\//, "");
    putRole(sandbox, id, name, trust, accountRolePolicy(target, id));
  }
}
