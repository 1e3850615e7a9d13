import { dnsSuffix, partitionOf } from "../../arn.ts";
import { policyOf } from "../../documents/iam-policy/document.ts";
import { sortedSet } from "../../plan/desired/identity.ts";
import type { DeclaredIam, DeclaredRole, NodePool } from "./types.ts";

const BASELINE = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"];

export const managedPools = (iam: DeclaredIam | undefined): NodePool[] =>
  iam?.nodePools.filter((pool) => !pool.instanceProfile) ?? [];

/** Of both the role and its instance profile. */
export const poolName = (pool: Pick<NodePool, "name" | "region">, homeRegion: string): string =>
  `${pool.region ?? homeRegion}-${pool.name}`;

/** The roles that the file declares outright, then those of its node pools. */
export function declaredRoles(iam: DeclaredIam | undefined, homeRegion: string): DeclaredRole[] {
  const partition = partitionOf(homeRegion);
  const Principal = { Service: `ec2.${dnsSuffix(partition)}` };
  const baseline = BASELINE.map((name) => `arn:${partition}:iam::aws:policy/${name}`);
  const pools = managedPools(iam).map((pool) => ({
    key: pool.key,
    name: poolName(pool, homeRegion),
    retain: pool.retain,
    trust: policyOf([{ Effect: "Allow", Principal, Action: "sts:AssumeRole" }]),
    policies: sortedSet([...(pool.baseline ? baseline : []), ...pool.policies]),
    inlinePolicies: {},
    description: "",
    maxSessionDuration: 3600,
    boundary: iam?.boundary,
    tags: {},
  }));
  return [...(iam?.roles ?? []), ...pools];
}
