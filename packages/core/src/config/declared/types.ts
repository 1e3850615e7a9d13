/** The `iam` section after parsing. Names are AWS's; a policy reference is a declared policy's name or an ARN. */

import type { PolicyDocument } from "../../documents/iam-policy/document.ts";
import type { ClusterMatch, NodeType, Tags } from "../../model.ts";

export const SECTIONS = ["policies", "roles", "users", "groups", "nodePools"] as const;
export type Section = (typeof SECTIONS)[number];

export interface Named {
  /** Its key in the file. */
  key: string;
  name: string;
  /** Leave it in AWS when it leaves the file. */
  retain: boolean;
}

export interface Permissions {
  policies: string[];
  inlinePolicies: Record<string, PolicyDocument>;
}

export interface DeclaredPolicy extends Named {
  description: string;
  document: PolicyDocument;
}

export interface DeclaredRole extends Named, Permissions {
  /** Absent: only what Lanyard adds for the role's pods. */
  trust?: PolicyDocument;
  description: string;
  maxSessionDuration: number;
  boundary?: string;
  tags: Tags;
}

/** Where a credential goes besides Secrets Manager. */
export interface Delivery {
  kubernetesSecret?: { clusters: ClusterMatch; namespace: string; name: string };
}

export interface DeclaredUser extends Named, Permissions {
  boundary?: string;
  tags: Tags;
  loginProfile?: Delivery;
  accessKey?: Delivery;
}

export interface DeclaredGroup extends Named, Permissions {
  users: string[];
}

/** Its role and profile are named `<region>-<name>`, unless it has an `instanceProfile` that someone else made. */
export interface NodePool extends Named {
  region?: string;
  /** Whether its role gets the policies that every EKS node needs. */
  baseline: boolean;
  policies: string[];
  instanceProfile?: string;
  /** Those that it joins as nodes. */
  clusters?: ClusterMatch;
  type: NodeType;
}

export interface DeclaredIam {
  mode: "observe" | "enforce";
  path: string;
  boundary?: string;
  policies: DeclaredPolicy[];
  roles: DeclaredRole[];
  users: DeclaredUser[];
  groups: DeclaredGroup[];
  nodePools: NodePool[];
  /** Those that were made under another name than the file now asks for, and stand above under that name. */
  renames?: { section: Section; name: string; asked: string }[];
}
