import { HOUR, SECOND } from "@lanyard/core";
import type { Target } from "../target.ts";
import { type Metric, ownMetric, queueMetric } from "./metrics.ts";

/** In the words of AWS's provider. */
interface AlarmSettings extends Metric {
  alarmDescription: string;
  statistic: "Maximum";
  comparisonOperator: "GreaterThanThreshold";
  threshold: number;
  period: number;
  evaluationPeriods: number;
  datapointsToAlarm?: number;
  treatMissingData: "breaching" | "notBreaching";
  alarmActions: string[];
  okActions: string[];
}

export interface Alarm {
  id: string;
  name: string;
  settings: AlarmSettings;
}

/** In seconds: three sweeps in a row have not happened. `lanyard doctor` draws the same line. */
export const staleAfter = ({ config }: Target): number => (3 * config.sweep.every) / SECOND;

/** A held removal is counted once in each sweep, so the alarm looks back over two sweeps and does not flap. */
function twoSweeps({ config }: Target) {
  // CloudWatch looks back further than a day only in whole hours.
  const period = config.sweep.every > 12 * HOUR ? 3600 : 300;
  return { period, evaluationPeriods: Math.ceil((2 * config.sweep.every) / SECOND / period), datapointsToAlarm: 1 };
}

export function describeAlarms(target: Target): Alarm[] {
  const { config, stage } = target;
  const actions = config.deploy.alarmTopic ? [config.deploy.alarmTopic] : [];
  const alarm = (id: string, settings: Metric & { alarmDescription: string } & Partial<AlarmSettings>): Alarm => ({
    id,
    name: `lanyard-${stage}-${id}`,
    settings: {
      statistic: "Maximum",
      comparisonOperator: "GreaterThanThreshold",
      threshold: 0,
      period: 300,
      evaluationPeriods: 1,
      treatMissingData: "notBreaching",
      alarmActions: actions,
      okActions: actions,
      ...settings,
    },
  });
  return [
    alarm("dead-letters", {
      ...queueMetric(stage, "dead", "ApproximateNumberOfMessagesVisible"),
      alarmDescription:
        "A message could not be delivered or handled. Find the cause in the logs, then purge the queue.",
    }),
    alarm("stale-sweep", {
      ...ownMetric(stage, "SweepAgeSeconds"),
      threshold: staleAfter(target),
      evaluationPeriods: 2,
      // Tick reports this each minute. Silence means that it has stopped, and every expiry with it.
      treatMissingData: "breaching",
      alarmDescription: "An account or cluster has missed three sweeps, or tick has stopped. Run `lanyard doctor`.",
    }),
    alarm("failing-revocation", {
      ...ownMetric(stage, "FailingRevocations"),
      // Retries are at most six minutes apart, so one that keeps failing is counted in every period.
      period: 600,
      evaluationPeriods: 3,
      alarmDescription: "Access that should have ended is still in place. `lanyard status` says whose, and why.",
    }),
    alarm("held-removal", {
      ...ownMetric(stage, "HeldRemovals"),
      ...twoSweeps(target),
      alarmDescription: "More removals than maxRemovals are waiting. See `lanyard status`, then `lanyard approve`.",
    }),
  ];
}
