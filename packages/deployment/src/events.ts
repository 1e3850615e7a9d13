/** How events reach the queue: from the default bus for Lanyard's own account, and from a bus of its own for others. */

import { UserError } from "@lanyard/core";
import { type PolicyDocument, policyOf, policySize, type Statement } from "@lanyard/core/documents";
import { busName, ruleName } from "./names.ts";
import { eventPatterns } from "./patterns.ts";
import { queueArn } from "./queues.ts";
import { arnIn, type Target } from "./target.ts";

export interface Rule {
  id: string;
  name: string;
  pattern: object;
}

/** Sends to the events queue, and what it cannot deliver to the dead-letter queue. */
export interface QueueRule extends Rule {
  /** Absent: the default bus. */
  bus?: string;
}

export interface Bus {
  name: string;
  policy: PolicyDocument;
}

export interface Events {
  bus?: Bus;
  rules: QueueRule[];
  /** They let these rules write to the two queues, and nothing else. */
  queuePolicies: { queue: "events" | "dead"; policy: PolicyDocument }[];
}

export const TARGET_ID = "lanyard";

const BUS_POLICY_LIMIT = 10_240;

export const busArn = (target: Target, name: string): string => arnIn(target, "events", `event-bus/${name}`);

/** Who may put events on Lanyard's bus. */
function busSenders(target: Target): Statement[] {
  const accounts = target.config.accounts.map(({ id }) => `arn:${target.partition}:iam::${id}:root`);
  const { id } = target.config.organization ?? {};
  const send = {
    Effect: "Allow",
    Action: "events:PutEvents",
    Resource: busArn(target, busName(target.stage)),
  } as const;
  const statements: Statement[] =
    accounts.length > 0 ? [{ Sid: "Accounts", ...send, Principal: { AWS: accounts } }] : [];
  // The whole organization, not only the file's units: route drops what comes from an account that is not enrolled.
  if (id)
    statements.push({
      Sid: "Organization",
      ...send,
      Principal: "*",
      Condition: { StringEquals: { "aws:PrincipalOrgID": id } },
    });
  return statements;
}

/**
 * Not the default bus, whose one policy is shared with everything else in the account. AWS's provider can neither read
 * its size nor add a statement beside one that holds a list.
 */
function describeBus(target: Target): Bus | undefined {
  const statements = busSenders(target);
  if (statements.length === 0) return undefined;
  const policy = policyOf(statements);
  if (policySize(policy) > BUS_POLICY_LIMIT) {
    const [size, limit] = [policySize(policy), BUS_POLICY_LIMIT].map((count) => count.toLocaleString("en-US"));
    throw new UserError(
      `The bus would need a policy of ${size} characters to name ${target.config.accounts.length} accounts, ` +
        `and EventBridge allows ${limit}. Enrol them with \`organization\`, which names none.`,
    );
  }
  return { name: busName(target.stage), policy };
}

/** Throws `UserError` when the bus's policy would be too large. */
export function describeEvents(target: Target): Events {
  const { config, stage } = target;
  const bus = describeBus(target);
  const rulesFor = (patterns: Record<string, object>) =>
    Object.entries(patterns).map(([id, pattern]) => ({ id, name: ruleName(stage, id), pattern }));
  const rules: QueueRule[] = [
    ...rulesFor(eventPatterns(config)),
    ...(bus
      ? rulesFor(eventPatterns(config, { atHome: false })).map((rule) => ({
          ...rule,
          id: `accounts-${rule.id}`,
          bus: bus.name,
        }))
      : []),
  ];
  const sources = rules.map(({ name, bus }) => arnIn(target, "events", `rule/${bus ? `${bus}/` : ""}${name}`));
  const queuePolicies = (["events", "dead"] as const).map((queue) => ({
    queue,
    policy: policyOf([
      {
        Effect: "Allow",
        Principal: { Service: "events.amazonaws.com" },
        Action: "sqs:SendMessage",
        Resource: queueArn(target, queue),
        Condition: { ArnEquals: { "aws:SourceArn": sources } },
      },
    ]),
  }));
  return { bus, rules, queuePolicies };
}
