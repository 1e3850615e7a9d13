import type { Preset } from "../types.ts";

export const amazonCloudwatchObservability: Preset = {
  name: "amazon-cloudwatch-observability",
  description: "The CloudWatch agent and Fluent Bit: send metrics, logs and traces",
  serviceAccount: "amazon-cloudwatch/cloudwatch-agent",
  sources: [
    { document: "AWS managed policy CloudWatchAgentServerPolicy", version: "v3" },
    { document: "AWS managed policy AWSXrayWriteOnlyAccess", version: "v2" },
  ],
  policies: [{ name: "CloudWatchAgentServerPolicy" }, { name: "AWSXrayWriteOnlyAccess" }],
};
