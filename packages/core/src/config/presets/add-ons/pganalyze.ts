import { DATABASE } from "../resource-types.ts";
import { actions, arns } from "../statements.ts";
import type { Preset } from "../types.ts";

export const pganalyze: Preset = {
  name: "pganalyze",
  description: "The pganalyze collector: reads the metrics and logs of RDS and Aurora",
  sources: [{ document: "pganalyze/pganalyze-docs: install/amazon_rds/iam_policy.mdx", version: "090f74effa59" }],
  inputs: {
    databases: { type: "list", of: DATABASE, required: true, description: "the instances whose logs it reads" },
  },
  statements: [
    { actions: ["cloudwatch:GetMetricStatistics"], resources: ["*"] },
    { actions: ["logs:GetLogEvents"], resources: arns("logs", "log-group:RDSOSMetrics:log-stream:*") },
    {
      actions: actions("rds", "DescribeDBClusters", "DescribeDBInstances", "DescribeDBParameters"),
      resources: [...arns("rds", "cluster:*", "db:*", "pg:*"), "<databases>"],
    },
    { actions: actions("rds", "DescribeDBLogFiles", "DownloadDBLogFilePortion"), resources: ["<databases>"] },
  ],
};
