import { WORKSPACE } from "../resource-types.ts";
import { actions } from "../statements.ts";
import type { Preset } from "../types.ts";

export const amazonManagedPrometheus: Preset = {
  name: "amazon-managed-prometheus",
  description: "Prometheus: writes to, or queries, Amazon Managed Service for Prometheus",
  serviceAccount: "prometheus/prometheus",
  sources: [
    { document: "AWS managed policy AmazonPrometheusRemoteWriteAccess", version: "v1" },
    {
      document: "terraform-aws-modules/terraform-aws-eks-pod-identity: amazon_managed_service_prometheus.tf",
      version: "40a789edf201",
    },
  ],
  inputs: {
    workspaces: { type: "list", of: WORKSPACE, required: true, description: "the workspaces that it uses" },
    write: { type: "flag", default: true, description: "whether it sends metrics" },
    query: { type: "flag", default: false, description: "whether it reads them" },
  },
  needsOneOf: ["write", "query"],
  statements: [
    { when: "write", actions: ["aps:RemoteWrite"], resources: ["<workspaces>"] },
    {
      when: "query",
      actions: actions("aps", "GetLabels", "GetMetricMetadata", "GetSeries", "QueryMetrics"),
      resources: ["<workspaces>"],
    },
  ],
};
