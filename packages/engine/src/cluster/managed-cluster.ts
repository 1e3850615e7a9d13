import { partitionOf } from "@lanyard/core";
import type { ClusterSettings } from "@lanyard/core/config";
import { providerArn } from "@lanyard/core/documents";
import type { Backend } from "@lanyard/core/plan";
import { settingsFor } from "@lanyard/core/policy";
import { readClusterTags } from "@lanyard/core/requests";
import { type Home, isWatched } from "../accounts.ts";
import type { EksCluster } from "../aws/eks.ts";

/** A cluster as EKS describes it, with the tags in force and what the file says of it. */
export interface ManagedCluster extends EksCluster {
  /** Absent when the file matches no entry to it, or no longer watches its account or region. */
  settings?: ClusterSettings;
  enforce: boolean;
  /** Which of the two its authentication mode reads. */
  hasEntries: boolean;
  hasAwsAuth: boolean;
  backend: Backend;
  wantsOidc: boolean;
  /** These two hold whether or not it is watched: what was granted here must still expire. */
  hasKubernetes: boolean;
  kubernetesRole?: string;
}

export function withSettings(home: Home, cluster: EksCluster): ManagedCluster {
  const matched = settingsFor(home.config, cluster);
  const settings = isWatched(home, cluster) ? matched : undefined;
  const [hasEntries, hasAwsAuth] = [cluster.authMode !== "CONFIG_MAP", cluster.authMode !== "API"];
  return {
    ...{ ...cluster, settings, hasEntries, hasAwsAuth },
    enforce: settings?.mode === "enforce",
    backend: hasEntries && !(hasAwsAuth && settings?.backend === "aws-auth") ? "entries" : "aws-auth",
    wantsOidc: settings !== undefined && (settings.oidc || readClusterTags(cluster.tags).oidc),
    hasKubernetes: matched?.kubernetesApi ?? true,
    kubernetesRole: matched?.kubernetesRole,
  };
}

/** A role trusts the provider in its own account, wherever the cluster is. */
export const providerIn = ({ region, issuer = "" }: Pick<EksCluster, "region" | "issuer">, account: string): string =>
  providerArn(partitionOf(region), account, issuer);
