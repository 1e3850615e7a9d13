import { digest } from "@lanyard/core";
import { placeholderProblemsOn } from "@lanyard/core/policy";
import type { ClusterCheck } from "../context.ts";

/** The file was valid when it was loaded, but a cluster's name may not fit where a rule puts it. */
export const unfitPlaceholders: ClusterCheck = {
  name: "placeholders",
  reasons: ["PlaceholderInvalid"],
  async *run({ pass, cluster }) {
    for (const message of cluster.settings ? placeholderProblemsOn(pass.runtime.config, cluster) : []) {
      yield { resource: `lanyard.yaml ${digest(message)}`, reason: "PlaceholderInvalid", message };
    }
  },
};
