import { iamRegion, partitionOf } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";
import { watchedRegions } from "@lanyard/core/policy";
import { type MetricName, tableName } from "@lanyard/deployment";
import { Aws, type AwsOptions } from "./aws/clients.ts";
import type { Directory } from "./state/directory.ts";
import type { HistoryEntry } from "./state/history.ts";
import { Table } from "./state/table.ts";

/** `work` carries what events and expiries ask for; `sweep` carries what may wait. */
export type Lane = "work" | "sweep";

export interface Observer {
  log(level: "info" | "warn" | "error", message: string, fields?: Record<string, unknown>): void;
  count(metric: MetricName, value?: number): void;
  happened?(entry: HistoryEntry): void;
}

export interface RuntimeOptions extends Pick<AwsOptions, "client" | "sessionPolicy"> {
  config: Config;
  configDigest: string;
  configText: string;
  stage: string;
  account: string;
  region: string;
  /** Whether the credentials are Lanyard's own, so that it may give them an access entry. */
  ownCredentials: boolean;
  /** Says that a scope has work due. Losing one only delays the work until the next tick. */
  notify(scope: string, lane: Lane): Promise<void>;
  observer: Observer;
  now?: () => number;
}

/** Everything that the engine needs from outside. */
export interface Runtime extends Omit<RuntimeOptions, "client" | "sessionPolicy" | "now"> {
  partition: string;
  /** The name in every mark. */
  deployment: string;
  aws: Aws;
  table: Table;
  /** Stands in for the index, when `lanyard plan` has read IAM itself. */
  directory?: Directory;
  now(): number;
}

export function createRuntime({ client, sessionPolicy, now = Date.now, ...options }: RuntimeOptions): Runtime {
  const { config, stage, account, region } = options;
  const partition = partitionOf(region);
  const aws = Aws.connect({
    client,
    sessionPolicy,
    config,
    stage,
    account,
    region,
    partition,
    iamRegion: iamRegion(partition),
  });
  const table = new Table(aws.dynamodb, tableName(stage));
  return { ...options, partition, deployment: `${account}:${region}:${stage}`, aws, table, now };
}

export const enrolledAccounts = ({ account, config }: Runtime): string[] => [
  ...new Set([account, ...config.accounts.map(({ id }) => id)]),
];

interface Place {
  account: string;
  region: string;
}

export const watchedPlaces = (runtime: Runtime): Place[] =>
  enrolledAccounts(runtime).flatMap((account) =>
    watchedRegions(runtime.config, account, runtime.region).map((region) => ({ account, region })),
  );

export const isWatched = (runtime: Runtime, { account, region }: Place): boolean =>
  enrolledAccounts(runtime).includes(account) &&
  watchedRegions(runtime.config, account, runtime.region).includes(region);

export const accountScope = ({ partition }: Runtime, account: string): string =>
  `arn:${partition}:iam::${account}:root`;

/** One scope for a role's name, whatever its path or letter case, so that it never has two writers. */
export const roleScope = ({ partition }: Runtime, account: string, name: string): string =>
  `arn:${partition}:iam::${account}:role/${name.toLowerCase()}`;

export const clusterScope = ({ partition }: Runtime, account: string, region: string, name: string): string =>
  `arn:${partition}:eks:${region}:${account}:cluster/${name}`;
