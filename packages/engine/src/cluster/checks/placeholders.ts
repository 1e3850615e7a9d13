import { digest } from "@lanyard/core";
import { placeholderProblemsOn, workloadsOn } from "@lanyard/core/policy";
import type { ClusterCheck } from "../context.ts";

/** The file was valid when it was loaded, but a cluster's name may not fit where a rule puts it, and two workloads may meet on it. */
export const unfitPlaceholders: ClusterCheck = {
  name: "placeholders",
  reasons: ["PlaceholderInvalid", "Taken"],
  async *run({ pass, cluster }) {
    for (const message of cluster.settings ? placeholderProblemsOn(pass.runtime.config, cluster) : []) {
      yield { resource: `lanyard.yaml ${digest(message)}`, reason: "PlaceholderInvalid", message };
    }
    for (const { key, ...problem } of cluster.settings ? workloadsOn(pass.runtime, cluster).problems : []) {
      yield { resource: `workloads.${key}`, ...problem };
    }
  },
};
