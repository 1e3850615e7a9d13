import {
  type FunctionName,
  functionName,
  METRIC_NAMESPACE,
  type MetricName,
  type QueueName,
  queueName,
} from "../names.ts";

export interface Metric {
  namespace: string;
  metricName: string;
  dimensions: Record<string, string>;
}

export const ownMetric = (stage: string, metricName: MetricName): Metric => ({
  namespace: METRIC_NAMESPACE,
  metricName,
  dimensions: { service: `lanyard-${stage}` },
});

export const queueMetric = (stage: string, queue: QueueName | "dead", metricName: string): Metric => ({
  namespace: "AWS/SQS",
  metricName,
  dimensions: { QueueName: queueName(stage, queue) },
});

export const functionMetric = (stage: string, name: FunctionName, metricName: string): Metric => ({
  namespace: "AWS/Lambda",
  metricName,
  dimensions: { FunctionName: functionName(stage, name) },
});
