import type { Deployment } from "@lanyard/deployment";
import type { Place } from "./placement.ts";

export function createMonitoring(place: Place, { alarms, dashboard }: Deployment): aws.cloudwatch.Dashboard {
  for (const alarm of alarms) {
    const { name, options } = place(alarm.id, "alarm");
    new aws.cloudwatch.MetricAlarm(name, { name: alarm.name, ...alarm.settings }, options);
  }
  const { name, options } = place("dashboard");
  const args = { dashboardName: dashboard.name, dashboardBody: JSON.stringify(dashboard.body) };
  return new aws.cloudwatch.Dashboard(name, args, options);
}
