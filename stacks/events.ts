import { type Bus, type Events, type Forwarding, placeRules, TARGET_ID, type Target } from "@lanyard/deployment";
import { roleArgs } from "./iam.ts";
import type { Place } from "./placement.ts";
import type { Queues } from "./queues.ts";

function createBus(place: Place, { name, policy }: Bus): aws.cloudwatch.EventBus {
  const [forBus, forPolicy] = [place("accounts", "bus"), place("accounts", "bus-policy")];
  const bus = new aws.cloudwatch.EventBus(forBus.name, { name }, forBus.options);
  const args = { eventBusName: bus.name, policy: JSON.stringify(policy) };
  new aws.cloudwatch.EventBusPolicy(forPolicy.name, args, forPolicy.options);
  return bus;
}

/** Not SST's `Bus.subscribeQueue`, whose queue policy lets in any rule of any account. */
export function createEvents(place: Place, { bus, rules, queuePolicies }: Events, queues: Queues): void {
  const ownBus = bus && createBus(place, bus);
  const policies = queuePolicies.map(({ queue, policy }) => {
    const { name, options } = place(queue, "queue-policy");
    return new aws.sqs.QueuePolicy(name, { queueUrl: queues[queue].url, policy: JSON.stringify(policy) }, options);
  });
  const delivery = { targetId: TARGET_ID, arn: queues.events.arn, deadLetterConfig: { arn: queues.dead.arn } };
  for (const { id, name, pattern, bus } of rules) {
    const [forRule, forTarget] = [place(id, "rule"), place(id, "target")];
    const eventBusName = bus && ownBus?.name;
    const eventPattern = JSON.stringify(pattern);
    const rule = new aws.cloudwatch.EventRule(forRule.name, { name, eventBusName, eventPattern }, forRule.options);
    new aws.cloudwatch.EventTarget(
      forTarget.name,
      { rule: rule.name, eventBusName, ...delivery },
      // EventBridge does not retry a delivery that was refused.
      { ...forTarget.options, dependsOn: policies },
    );
  }
}

/** These targets have no dead-letter queue, which would have to be in their own region. */
export function createForwarding(place: Place, forwarding: Forwarding, target: Target): void {
  const rules = placeRules(forwarding.rules, target, target.account);
  if (rules.length === 0) return;
  if (rules.some(({ possible }) => !possible)) {
    const regions = [...new Set(rules.map(({ region }) => region))].join(" and ");
    console.warn(`Events cannot be forwarded to ${target.region}, so changes in ${regions} wait for the sweep.`);
    return;
  }

  const forRole = place("forward", "role");
  const role = new aws.iam.Role(forRole.name, roleArgs(forwarding.role), forRole.options);
  const delivery = { targetId: TARGET_ID, arn: forwarding.bus, roleArn: role.arn };
  for (const { id, name, pattern, region } of rules) {
    const [forRule, forTarget] = [place(id, region, "rule"), place(id, region, "target")];
    const eventPattern = JSON.stringify(pattern);
    const rule = new aws.cloudwatch.EventRule(forRule.name, { region, name, eventPattern }, forRule.options);
    new aws.cloudwatch.EventTarget(forTarget.name, { region, rule: rule.name, ...delivery }, forTarget.options);
  }
}
