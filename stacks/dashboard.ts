import type { Target } from "@lanyard/deployment";
import { FUNCTIONS, type MetricName, QUEUES } from "@lanyard/deployment";
import { staleAfter } from "./alarms.ts";
import { functionMetric, type Metric, ownMetric, queueMetric } from "./metrics.ts";
import { logGroupName } from "./roles.ts";

export function createDashboard(target: Target, alarms: aws.cloudwatch.MetricAlarm[]): aws.cloudwatch.Dashboard {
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
  const ofFunctions = (metric: string) => FUNCTIONS.map((name) => functionMetric(stage, name, metric));
  const waiting = QUEUES.map((queue) => queueMetric(stage, queue, "ApproximateAgeOfOldestMessage"));
  const query = [
    ...FUNCTIONS.map((name) => `SOURCE '${logGroupName(stage, name)}'`),
    "fields @timestamp, level, message, scope, reason, error, correlation_id",
    "filter level in ['WARN', 'ERROR']",
    "sort @timestamp desc",
    "limit 100",
  ].join(" | ");

  const widgets = [
    { type: "alarm", width: 24, height: 2, properties: { title: "Alarms", alarms: alarms.map(({ arn }) => arn) } },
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
  return new aws.cloudwatch.Dashboard("Dashboard", {
    dashboardName: `lanyard-${stage}`,
    dashboardBody: $jsonStringify({ widgets }),
  });
}
