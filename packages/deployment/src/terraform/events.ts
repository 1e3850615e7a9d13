import { type Bus, type Events, type QueueRule, TARGET_ID } from "../events.ts";
import { tags } from "./common.ts";
import { call, commented, nested, reference, resource } from "./hcl.ts";

const OWN_BUS = reference("aws_cloudwatch_event_bus", "accounts", "name");

const busBlocks = ({ name, policy }: Bus) => [
  commented(
    "Other accounts send here, so the default bus and its policy are left alone.",
    resource("aws_cloudwatch_event_bus", "accounts", { name, tags }),
  ),
  resource("aws_cloudwatch_event_bus_policy", "accounts", {
    event_bus_name: OWN_BUS,
    policy: call("jsonencode", policy),
  }),
];

function ruleBlocks({ id, name, pattern, bus }: QueueRule, { queuePolicies }: Events): string[] {
  const event_bus_name = bus && OWN_BUS;
  return [
    resource("aws_cloudwatch_event_rule", id, {
      name,
      event_bus_name,
      tags,
      event_pattern: call("jsonencode", pattern),
    }),
    resource("aws_cloudwatch_event_target", id, {
      rule: reference("aws_cloudwatch_event_rule", id, "name"),
      event_bus_name,
      target_id: TARGET_ID,
      arn: reference("aws_sqs_queue", "events", "arn"),
      dead_letter_config: nested({ arn: reference("aws_sqs_queue", "dead", "arn") }),
      // EventBridge does not retry a delivery that was refused.
      depends_on: queuePolicies.map(({ queue }) => reference("aws_sqs_queue_policy", queue)),
    }),
  ];
}

export const eventBlocks = (events: Events): string[] => [
  ...(events.bus ? busBlocks(events.bus) : []),
  ...events.rules.flatMap((rule) => ruleBlocks(rule, events)),
];
