/** How events reach the queue. Other regions and accounts forward to the default bus here, and one set of rules reads it. */

import type { Target } from "@lanyard/deployment";
import {
  defaultBusArn,
  eventPatterns,
  forwardPolicy,
  forwardsFrom,
  roleName,
  ruleName,
  serviceTrust,
} from "@lanyard/deployment";
import { logicalName } from "./naming.ts";
import type { Queues } from "./queues.ts";
import { inlinePolicies } from "./roles.ts";

/** Not SST's `Bus.subscribeQueue`, whose queue policy lets in any rule of any account. */
export function createRules({ config, stage }: Target, queues: Queues): void {
  const rules = Object.entries(eventPatterns(config)).map(([name, pattern]) => ({
    name,
    rule: new aws.cloudwatch.EventRule(logicalName(name, "rule"), {
      name: ruleName(stage, name),
      eventPattern: JSON.stringify(pattern),
    }),
  }));
  const policies = (["events", "dead"] as const).map(
    (queue) =>
      new aws.sqs.QueuePolicy(logicalName(queue, "queue-policy"), {
        queueUrl: queues[queue].url,
        policy: $jsonStringify({
          Version: "2012-10-17",
          Statement: [
            {
              Effect: "Allow",
              Principal: { Service: "events.amazonaws.com" },
              Action: "sqs:SendMessage",
              Resource: queues[queue].arn,
              Condition: { ArnEquals: { "aws:SourceArn": rules.map(({ rule }) => rule.arn) } },
            },
          ],
        }),
      }),
  );
  for (const { name, rule } of rules) {
    new aws.cloudwatch.EventTarget(
      logicalName(name, "target"),
      { rule: rule.name, targetId: "lanyard", arn: queues.events.arn, deadLetterConfig: { arn: queues.dead.arn } },
      // EventBridge does not retry a delivery that was refused.
      { dependsOn: policies },
    );
  }
}

/** These targets have no dead-letter queue, which would have to be in their own region. The sweep covers a loss. */
export function createForwarding(target: Target): void {
  const { stage, account, region: home } = target;
  const forwards = forwardsFrom(target, account);
  if (forwards.length === 0) return;
  if (forwards.some(({ possible }) => !possible)) {
    const regions = [...new Set(forwards.map(({ region }) => region))].join(" and ");
    console.warn(`Events cannot be forwarded to ${home}, so changes in ${regions} wait for the sweep.`);
    return;
  }

  const role = new aws.iam.Role("ForwardRole", {
    name: roleName(stage, "forward"),
    assumeRolePolicy: JSON.stringify(serviceTrust("events", account)),
    inlinePolicies: inlinePolicies(forwardPolicy(target)),
  });
  for (const { name, pattern, region } of forwards) {
    const rule = new aws.cloudwatch.EventRule(logicalName("forward", name, region, "rule"), {
      region,
      name: ruleName(stage, `forward-${name}`),
      eventPattern: JSON.stringify(pattern),
    });
    new aws.cloudwatch.EventTarget(logicalName("forward", name, region, "target"), {
      region,
      rule: rule.name,
      targetId: "lanyard",
      arn: defaultBusArn(target),
      roleArn: role.arn,
    });
  }
}

/** One statement for each account. Setting the bus's whole policy would erase what others have put in it. */
export function acceptEnrolledAccounts({ config, stage, account }: Target): void {
  let previous: aws.cloudwatch.EventPermission | undefined;
  for (const { id } of config.accounts.filter(({ id }) => id !== account)) {
    previous = new aws.cloudwatch.EventPermission(
      logicalName("accept", id),
      { statementId: `lanyard-${stage}-${id}`, principal: id, action: "events:PutEvents" },
      // In turn, because EventBridge refuses concurrent changes to one policy.
      { dependsOn: previous },
    );
  }
}
