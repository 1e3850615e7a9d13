import type { Deployment } from "../deployment.ts";
import { tags } from "./common.ts";
import { call, resource, snakeCase } from "./hcl.ts";

export const monitoringBlocks = ({ alarms, dashboard }: Deployment): string[] => [
  ...alarms.map(({ id, name, settings: { dimensions, ...settings } }) =>
    resource("aws_cloudwatch_metric_alarm", id, {
      alarm_name: name,
      ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [snakeCase(key), value])),
      tags,
      dimensions,
    }),
  ),
  resource("aws_cloudwatch_dashboard", "this", {
    dashboard_name: dashboard.name,
    dashboard_body: call("jsonencode", dashboard.body),
  }),
];
