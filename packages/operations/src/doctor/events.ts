/** The way that an event takes to Lanyard: trail, rule and queue. */

import { CloudTrailClient, DescribeTrailsCommand, GetTrailStatusCommand } from "@aws-sdk/client-cloudtrail";
import { DescribeRuleCommand, EventBridgeClient } from "@aws-sdk/client-eventbridge";
import { GetQueueAttributesCommand, GetQueueUrlCommand, SQSClient } from "@aws-sdk/client-sqs";
import { type QueueName, queueName, ruleName } from "@lanyard/deployment";
import { accountState, type Runtime, unlessMissing } from "@lanyard/engine";
import { failed, passed, type Result, redeploy } from "./result.ts";

export async function checkTrail({ aws }: Runtime, account: string, region: string, forIam: boolean): Promise<Result> {
  const client = aws.client(CloudTrailClient, account, region);
  const { trailList = [] } = await client.send(new DescribeTrailsCommand({ includeShadowTrails: true }));
  const trails = trailList.filter(({ IncludeGlobalServiceEvents }) => !forIam || IncludeGlobalServiceEvents);
  // One that may not be read, such as the organisation's, must not hide another that is logging.
  const states = await Promise.allSettled(
    trails.map(({ TrailARN }) => client.send(new GetTrailStatusCommand({ Name: TrailARN }))),
  );
  const logging = trails[states.findIndex((state) => state.status === "fulfilled" && state.value.IsLogging)];
  if (logging) return passed(`The trail ${logging.Name} is logging.`);
  for (const state of states) if (state.status === "rejected") throw state.reason;
  return failed(
    "No trail is logging, so changes wait for the sweep.",
    "Create a multi-region CloudTrail trail with global service events, and start it.",
  );
}

export async function checkRule(runtime: Runtime, account: string, region: string, name: string): Promise<Result> {
  const atHome = account === runtime.account;
  const Name = ruleName(runtime.stage, atHome && region === runtime.region ? name : `forward-${name}`);
  const found = await unlessMissing(
    runtime.aws.client(EventBridgeClient, account, region).send(new DescribeRuleCommand({ Name })),
  );
  if (found?.State?.startsWith("ENABLED")) return passed(`The rule ${Name} is enabled.`);
  return failed(
    `The rule ${Name} is ${found ? "disabled" : "missing"}.`,
    atHome
      ? redeploy(runtime)
      : `Deploy \`lanyard init ${accountState(runtime, account) ? "organization" : "account"}\`'s template, for ${region} of that account.`,
  );
}

/** With `inFlight`, also those that a function has taken and not finished. */
export async function countMessages(runtime: Runtime, queue: QueueName | "dead", { inFlight = false } = {}) {
  const sqs = runtime.aws.client(SQSClient, runtime.account, runtime.region);
  const { QueueUrl } = await sqs.send(new GetQueueUrlCommand({ QueueName: queueName(runtime.stage, queue) }));
  const AttributeNames = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"] as const;
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: [...AttributeNames] }),
  );
  const [waiting = 0, taken = 0] = AttributeNames.map((name) => Number(Attributes?.[name] ?? 0));
  return inFlight ? waiting + taken : waiting;
}
