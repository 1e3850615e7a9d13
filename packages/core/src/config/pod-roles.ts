/** The roles that Lanyard makes for pods: for the file's workloads, and for what namespaces ask. */

import { digest } from "../digest.ts";
import { policyOf, type Statement } from "../documents/iam-policy/document.ts";
import type { Cluster, PrincipalRef } from "../model.ts";
import type { RoleSpec } from "./declared/specs.ts";
import type { BoundaryKind } from "./presets/boundary.ts";

/** Holds both kinds of role and their boundaries, and nothing of the `iam` section. */
export const PODS_PATH = "/eks-lanyard/";

export const POD_ROLE_PATHS = { workloads: `${PODS_PATH}workloads/`, namespaces: `${PODS_PATH}namespaces/` };
export const BOUNDARY_PATH = `${PODS_PATH}boundaries/`;

/** The section of the file that a role is made under. */
export type PodRoleSection = keyof typeof POD_ROLE_PATHS;

type Sections = { workloads?: unknown[]; clusters: { customResources?: true }[] };

/** The sections under which this file may have roles made. */
export const podRoleSections = ({ workloads, clusters }: Sections): PodRoleSection[] => [
  ...(workloads ? (["workloads"] as const) : []),
  ...(clusters.some(({ customResources }) => customResources) ? (["namespaces"] as const) : []),
];

export const sectionOfPath = (path: string): PodRoleSection | undefined =>
  (["workloads", "namespaces"] as const).find((section) => path.startsWith(POD_ROLE_PATHS[section]));

/** One of the deployment's own, or a managed policy that the file names. */
export type Boundary = BoundaryKind | { named: string };

export interface PodRoleSpec {
  section: PodRoleSection;
  /** From `podRoleName`. */
  name: string;
  boundary: Boundary;
  /** ARNs of managed policies. */
  policies: string[];
  statements: Statement[];
  cluster: Omit<Cluster, "tags">;
  namespace: string;
  serviceAccount: string;
}

const MAX_NAME = 64;
const SUFFIX_LENGTH = 12;

/**
 * Such as `prod-dns-3f9a0c1b2d4e`. IAM's names are one to an account, whatever their path, region or case, so the
 * suffix stands for all that tells this role from another. `identity` is what the label leaves out of that.
 */
export function podRoleName(deployment: string, cluster: PodRoleSpec["cluster"], label: string, identity: unknown) {
  const suffix = digest(deployment, cluster.arn, label, identity).slice(0, SUFFIX_LENGTH);
  const room = MAX_NAME - SUFFIX_LENGTH - "--".length;
  const start = cluster.name.slice(0, Math.max(room - label.length, room / 2));
  const middle = label.replace(/[^\w+=,.@-]/g, "-").slice(0, room - start.length);
  return `${start}-${middle}-${suffix}`;
}

/** How a request names it: as the role that this deployment made, and no other of its name. */
export const podRoleRef = ({ section, name, cluster }: PodRoleSpec): PrincipalRef => ({
  type: "role",
  account: cluster.account,
  path: POD_ROLE_PATHS[section],
  name,
  declared: true,
});

export const boundaryName = (stage: string, kind: BoundaryKind): string =>
  `lanyard-${stage}-${typeof kind === "string" ? kind : `workloads-${kind.preset}`}`;

type Deployed = { partition: string; stage: string };

export function boundaryArn({ partition, stage }: Deployed, account: string, boundary: Boundary): string {
  const isNamed = typeof boundary === "object" && "named" in boundary;
  const policy = isNamed ? `/${boundary.named}` : BOUNDARY_PATH + boundaryName(stage, boundary);
  return `arn:${partition}:iam::${account}:policy${policy}`;
}

/** By this tag `recover` finds a role's cluster. */
export const CLUSTER_ARN_TAG = "eks-cluster-arn";

/** The role as IAM should have it. It trusts no one until its cluster has reserved the service account for it. */
export function roleSpecOf(deployed: Deployed, role: PodRoleSpec): RoleSpec {
  const { section, name, cluster, namespace, serviceAccount, policies, statements } = role;
  return {
    name,
    path: POD_ROLE_PATHS[section],
    boundary: boundaryArn(deployed, cluster.account, role.boundary),
    policies: [...new Set(policies)].sort(),
    inlinePolicies: statements.length > 0 ? { lanyard: policyOf(statements) } : {},
    trust: policyOf([]),
    description: `For the pods of ${namespace}/${serviceAccount} in ${cluster.name} (${cluster.region}). Lanyard keeps it.`,
    maxSessionDuration: 3600,
    // The names of Pod Identity's session tags, so that a policy which reads them works under IRSA too.
    tags: {
      [CLUSTER_ARN_TAG]: cluster.arn,
      "eks-cluster-name": cluster.name,
      "kubernetes-namespace": namespace,
      "kubernetes-service-account": serviceAccount,
    },
  };
}
