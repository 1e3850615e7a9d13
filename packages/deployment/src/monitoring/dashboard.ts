import type { LambdaFunction } from "../functions.ts";
import { type MetricName, QUEUES } from "../names.ts";
import { arnIn, type Target } from "../target.ts";
import { type Alarm, staleAfter } from "./alarms.ts";
import { functionMetric, type Metric, ownMetric, queueMetric } from "./metrics.ts";

export interface Dashboard {
  name: string;
  body: object;
}

export function describeDashboard(target: Target, functions: LambdaFunction[], alarms: Alarm[]): Dashboard {
  const { stage, region } = target;
  const graph = (title: string, stat: "Sum" | "Maximum", metrics: Metric[], more: object = {}) => ({
    type: "metric",
    width: 8,
    height: 6,
    properties: {
      ...{ title, region, stat, period: 300, ...more },
      metrics: metrics.map(({ namespace, metricName, dimensions }) =>
        [namespace, metricName, Object.entries(dimensions)].flat(2),
      ),
    },
  });
  const own = (...names: MetricName[]) => names.map((name) => ownMetric(stage, name));
  const ofFunctions = (metric: string) => functions.map(({ id }) => functionMetric(stage, id, metric));
  const waiting = QUEUES.map((queue) => queueMetric(stage, queue, "ApproximateAgeOfOldestMessage"));
  const query = [
    ...functions.map(({ logGroup }) => `SOURCE '${logGroup}'`),
    "fields @timestamp, level, message, scope, reason, error, correlation_id",
    "filter level in ['WARN', 'ERROR']",
    "sort @timestamp desc",
    "limit 100",
  ].join(" | ");
  const alarmArns = alarms.map(({ name }) => arnIn(target, "cloudwatch", `alarm:${name}`));

  const widgets = [
    { type: "alarm", width: 24, height: 2, properties: { title: "Alarms", alarms: alarmArns } },
    graph("Access", "Sum", own("Granted", "Revoked", "Denied", "DriftRepaired")),
    graph("Trouble", "Sum", own("FailingRevocations", "HeldRemovals", "PassFailed", "EventsDropped")),
    graph("Seconds since the oldest sweep", "Maximum", own("SweepAgeSeconds"), {
      annotations: { horizontal: [{ label: "Stale", value: staleAfter(target) }] },
    }),
    graph("Seconds that the oldest message has waited", "Maximum", waiting),
    graph("Function errors and throttles", "Sum", [...ofFunctions("Errors"), ...ofFunctions("Throttles")]),
    graph("Longest invocation, in milliseconds", "Maximum", ofFunctions("Duration")),
    { type: "log", width: 24, height: 8, properties: { title: "Warnings and errors", region, query, view: "table" } },
  ];
  return { name: `lanyard-${stage}`, body: { widgets } };
}
