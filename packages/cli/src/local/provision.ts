/** Puts into the sandbox what a deployment and its enrolments put into AWS, from the same description. */

import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { CreateQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
import { parsePrincipalArn } from "@lanyard/core";
import { policyOf, statementsOf } from "@lanyard/core/documents";
import {
  accountRoleArn,
  busName,
  type Deployment,
  describeDeadLetterQueue,
  describeDeployment,
  describeEnrolment,
  describeEvents,
  describeForwarding,
  describeQueues,
  describeStackSet,
  functionArn,
  type Iam,
  INLINE_POLICY_NAME,
  type LambdaFunction,
  type ManagedPolicy,
  placeRules,
  type QueueName,
  queueName,
  type Role,
  type Rule,
  TARGET_ID,
  type Target,
  tableDefinition,
} from "@lanyard/deployment";
import type { Sandbox } from "@lanyard/sandbox";
import { provisionStackSet } from "./organization.ts";

/** All the functions run as this role, each narrowed to its own permissions by a session policy. */
export const ROLE = "lanyard";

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
  await sqs.send(new CreateQueueCommand({ QueueName: describeDeadLetterQueue(stage).name }));
  for (const { name, visibilityTimeoutSeconds, maxReceiveCount } of describeQueues(stage)) {
    const redrive = { deadLetterTargetArn: queueArn(sandbox, stage, "dead"), maxReceiveCount };
    const Attributes = { VisibilityTimeout: String(visibilityTimeoutSeconds), RedrivePolicy: JSON.stringify(redrive) };
    await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes }));
  }
}

const otherAccounts = ({ config, account }: Target) => config.accounts.flatMap(({ id }) => (id === account ? [] : id));

const putRule = (
  { buses }: Sandbox,
  at: Parameters<Sandbox["buses"]["bus"]>[0],
  { name, pattern }: Rule,
  arn: string,
) => buses.bus(at).rules.set(name, { pattern, targets: new Map([[TARGET_ID, arn]]) });

function putForwarding(sandbox: Sandbox, target: Target, account: string): void {
  const forwarding = describeForwarding(target, account);
  for (const rule of placeRules(forwarding.rules, target, account)) {
    if (rule.possible) putRule(sandbox, { account, region: rule.region }, rule, forwarding.bus);
  }
}

export function provisionRules(sandbox: Sandbox, target: Target): void {
  const { buses, account: home, region } = sandbox;
  const { bus, rules } = describeEvents(target);
  for (const rule of rules)
    putRule(sandbox, { account: home, region, name: rule.bus }, rule, queueArn(sandbox, target.stage, "events"));
  // An account that has left the file keeps its forwarding rules, as on AWS, and the bus refuses what they send.
  buses.bus({ account: home, region, name: busName(target.stage) }).policy = bus && JSON.stringify(bus.policy);
  for (const account of [home, ...otherAccounts(target)]) putForwarding(sandbox, target, account);
}

function putPolicy(sandbox: Sandbox, account: string, { name, path, document }: ManagedPolicy): void {
  const iam = sandbox.iam({ account });
  const policy = iam.state.find("policy", name) ?? iam.create("policy", name, path);
  policy.versions = [{ id: "v1", document: JSON.stringify(document), isDefault: true, created: policy.created }];
}

function roleNamed(sandbox: Sandbox, account: string, name: string, path?: string) {
  const iam = sandbox.iam({ account });
  return iam.state.find("role", name) ?? iam.create("role", name, path);
}

/** Straight into IAM's state, so that making it is no event. */
function putIam(sandbox: Sandbox, account: string, { roles, policies }: Iam): void {
  const iam = sandbox.iam({ account });
  for (const policy of policies) putPolicy(sandbox, account, policy);
  for (const { name, trust, inlinePolicy, attached, tags = {} } of roles) {
    const role = roleNamed(sandbox, account, name);
    role.trust = JSON.stringify(trust);
    role.inline = { [INLINE_POLICY_NAME]: JSON.stringify(inlinePolicy) };
    role.attached = attached.map((policy) => `${iam.prefix}:policy${policy.path}${policy.name}`);
    role.tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
  }
}

/** The functions' roles as one, which is more than IAM's API would take. */
function sharedRole({ functions, roles }: Deployment): Role[] {
  const own = roles.filter(({ id }) => functions.some((lambda) => lambda.id === id));
  const inlinePolicy = policyOf(own.flatMap((role) => statementsOf(role.inlinePolicy)));
  const attached = own.flatMap((role) => role.attached);
  return own.slice(0, 1).map((role) => ({ ...role, name: ROLE, inlinePolicy, attached }));
}

/** The sandbox's one role for the functions, and its administrator. */
const callersIn = ({ partition, account }: Target) =>
  [`role/${ROLE}`, "root"].map((caller) => `arn:${partition}:iam::${account}:${caller}`);

/** Under the name that the file gives it, as if its owner had made it from the template. */
function putAccountRole(sandbox: Sandbox, target: Target, account: string): void {
  const { roles, policies } = describeEnrolment(target, account, callersIn(target));
  const { name = "", path } = parsePrincipalArn(accountRoleArn(target, account)) ?? {};
  roleNamed(sandbox, account, name, path);
  putIam(sandbox, account, {
    roles: roles.map((role) => (role.id === "account" ? { ...role, name } : role)),
    policies,
  });
}

function putOrganization(sandbox: Sandbox, target: Target): void {
  const stackSet = describeStackSet(target, callersIn(target));
  if (stackSet.listRole) {
    const { account, name, path, trust, policy } = stackSet.listRole;
    const role = roleNamed(sandbox, account, name, path);
    Object.assign(role, { trust: JSON.stringify(trust), inline: { [INLINE_POLICY_NAME]: JSON.stringify(policy) } });
  }
  const inStackSet = { ...target, config: { ...target.config, regions: stackSet.regions } };
  provisionStackSet(sandbox, target, stackSet, (account) => {
    putAccountRole(sandbox, target, account);
    putForwarding(sandbox, inStackSet, account);
  });
}

export function provisionRoles(sandbox: Sandbox, target: Target): void {
  const { account, config } = target;
  const deployment = describeDeployment(target);
  putIam(sandbox, account, { roles: sharedRole(deployment), policies: deployment.policies });
  for (const id of otherAccounts(target)) putAccountRole(sandbox, target, id);
  if (config.organization) putOrganization(sandbox, target);
}

/** As Lambda builds it from the function's permissions. */
export function invokePolicyOf({ id, invokers = [] }: LambdaFunction, target: Target): string {
  const statements = invokers.map(({ principal, organization }) => ({
    ...{ Effect: "Allow", Action: "lambda:InvokeFunction", Resource: functionArn(target, id) },
    Principal: { AWS: principal },
    Condition: organization && { StringEquals: { "aws:PrincipalOrgID": organization } },
  }));
  return JSON.stringify({ Statement: statements });
}
