import type { OWN_ROLES } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";

export const DEFAULT_STAGE = "production";

export const QUEUES = ["events", "work", "sweep"] as const;
export type QueueName = (typeof QUEUES)[number];

export const FUNCTIONS = ["route", "reconcile", "tick"] as const;
export type FunctionName = (typeof FUNCTIONS)[number];

/** In seconds. */
export const TIMEOUTS: Record<FunctionName, number> = { route: 60, reconcile: 300, tick: 50 };

export const tableName = (stage: string): string => `lanyard-${stage}`;
export const queueName = (stage: string, queue: QueueName | "dead"): string => `lanyard-${stage}-${queue}`;
export const functionName = (stage: string, name: FunctionName): string => `lanyard-${stage}-${name}`;
export const roleName = (stage: string, role: (typeof OWN_ROLES)[number]): string => `lanyard-${stage}-${role}`;
export const ruleName = (stage: string, rule: string): string => `lanyard-${stage}-${rule}`;
export const secretPrefix = (stage: string): string => `lanyard/${stage}/`;

/** The role that Lanyard assumes in an enrolled account. */
export const accountRoleArn = (home: { config: Config; partition: string; stage: string }, id: string): string =>
  home.config.accounts.find((one) => one.id === id)?.role ??
  `arn:${home.partition}:iam::${id}:role/${roleName(home.stage, "account")}`;

export const defaultBusArn = (home: { partition: string; region: string; account: string }): string =>
  `arn:${home.partition}:events:${home.region}:${home.account}:event-bus/default`;

export const METRIC_NAMESPACE = "Lanyard";

export type MetricName =
  | "SweepAgeSeconds"
  | "FailingRevocations"
  | "HeldRemovals"
  | "Granted"
  | "Revoked"
  | "Denied"
  | "DriftRepaired"
  | "EventsDropped"
  | "PassFailed";
