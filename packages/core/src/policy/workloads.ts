/** The file's workloads as they are on one cluster. */

import { formatOrigin } from "../config/origin.ts";
import { type PodRoleSpec, podRoleName } from "../config/pod-roles.ts";
import type { Config } from "../config/types.ts";
import type { WorkloadRule } from "../config/workloads.ts";
import type { Cluster } from "../model.ts";
import { fillPlaceholders, placeholdersOf } from "../placeholders.ts";
import { formatWord, parseWords } from "../requests/words.ts";
import { orProblem } from "../typed.ts";
import { matchesCluster } from "./clusters.ts";

export interface ClusterWorkload extends Pick<WorkloadRule, "key" | "word" | "targetRole"> {
  role: PodRoleSpec;
}

export interface WorkloadProblem {
  key: string;
  reason: "PlaceholderInvalid" | "Taken";
  message: string;
}

type Deployed = { config: Config; deployment: string };

/** Throws `Mistyped`: a cluster's name may be no name for a namespace, say. */
function fillWorkload(deployment: string, rule: WorkloadRule, cluster: Cluster): ClusterWorkload {
  const word = fillPlaceholders(rule.word, placeholdersOf(cluster));
  parseWords(word.kind, formatWord(word));
  const { namespace, serviceAccount } = word;
  const { key, targetRole, boundary, policies, statements } = fillPlaceholders(rule, {
    ...placeholdersOf(cluster),
    namespace,
  });
  // By the key alone, so that the role keeps its name and id through any other change.
  const name = podRoleName(deployment, cluster, key, "workloads");
  const role = { name, boundary, policies, statements, cluster, namespace, serviceAccount };
  return { key, word, targetRole, role: { section: "workloads", ...role } };
}

/** One that cannot be filled in for this cluster, or wants an earlier one's service account, is a problem. */
export function workloadsOn({ config, deployment }: Deployed, cluster: Cluster) {
  const byServiceAccount = new Map<string, ClusterWorkload>();
  const problems: WorkloadProblem[] = [];
  for (const rule of config.workloads ?? []) {
    if (!matchesCluster(rule.clusters, cluster)) continue;
    const report = (reason: WorkloadProblem["reason"], problem: string) => {
      const where = formatOrigin(rule) ?? rule.key;
      problems.push({
        key: rule.key,
        reason,
        message: `On ${cluster.name}, ${where} of lanyard.yaml is left out: ${problem}`,
      });
    };
    const workload = orProblem(() => fillWorkload(deployment, rule, cluster));
    if ("problem" in workload) {
      report("PlaceholderInvalid", workload.problem);
      continue;
    }
    const serviceAccount = formatWord(workload.word);
    const rival = byServiceAccount.get(serviceAccount);
    if (rival) report("Taken", `The workload ${rival.key} already has ${serviceAccount}.`);
    else byServiceAccount.set(serviceAccount, workload);
  }
  return { workloads: [...byServiceAccount.values()], problems };
}
