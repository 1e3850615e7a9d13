/** How events get to Lanyard's region from other regions and accounts. The sweep covers one that is lost on the way. */

import { iamRegion } from "@lanyard/core";
import { watchedRegions } from "@lanyard/core/policy";
import { busArn, type Rule } from "./events.ts";
import { describeRole, type Role, serviceTrust } from "./iam.ts";
import { busName, roleName, ruleName } from "./names.ts";
import { eventPatterns } from "./patterns.ts";
import type { Target } from "./target.ts";

export interface ForwardingRule extends Rule {
  /** It belongs in IAM's region alone. The others belong in every watched region. */
  global: boolean;
}

export interface Forwarding {
  /** The ARN of the bus that the rules send to. */
  bus: string;
  /** Needed only where there is a rule. */
  role: Role;
  rules: ForwardingRule[];
}

export function describeForwarding(target: Target, account: string): Forwarding {
  const { config, stage } = target;
  const atHome = account === target.account;
  const bus = busArn(target, atHome ? "default" : busName(stage));
  return {
    bus,
    role: describeRole({
      id: "forward",
      name: roleName(stage, "forward"),
      trust: serviceTrust("events", account),
      statements: [{ Effect: "Allow", Action: "events:PutEvents", Resource: bus }],
    }),
    // IAM is declared only in Lanyard's own account.
    rules: Object.entries(eventPatterns(config, { atHome })).map(([name, pattern]) => ({
      id: `forward-${name}`,
      name: ruleName(stage, `forward-${name}`),
      pattern,
      global: name === "iam",
    })),
  };
}

/** EventBridge forwards events between regions, but not to a region in China. */
export const forwardsBetweenRegions = (partition: string): boolean => partition !== "aws-cn";

export interface RegionalRule extends ForwardingRule {
  region: string;
  /** False where EventBridge cannot do it, so that changes there wait for the sweep. */
  possible: boolean;
}

/** Each rule in each region where an account needs it. A Terraform module works this out when it is applied. */
export function placeRules(rules: ForwardingRule[], target: Target, account: string): RegionalRule[] {
  const { config, partition, account: home, region: here } = target;
  return rules.flatMap((rule) =>
    (rule.global ? [iamRegion(partition)] : watchedRegions(config, account, here))
      .filter((region) => account !== home || region !== here)
      .map((region) => ({ ...rule, region, possible: region === here || forwardsBetweenRegions(partition) })),
  );
}
