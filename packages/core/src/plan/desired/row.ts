import { withoutPath } from "../../arn.ts";
import { type AuthKey, type Row, sameRow } from "../../documents/aws-auth/read.ts";
import type { LevelWord, NodeType } from "../../model.ts";
import type { Grant } from "../../requests/grant.ts";
import type { Comparison } from "../resource.ts";
import { groupsIn, levelsIn, nodeTypeIn, sortedSet, usernameFor } from "./identity.ts";

const NODE_GROUPS = ["system:bootstrappers", "system:nodes"];

export const NODE_ROWS: Partial<Record<NodeType, Omit<Row, "arn">>> = {
  linux: { username: "system:node:{{EC2PrivateDNSName}}", groups: NODE_GROUPS },
  windows: { username: "system:node:{{EC2PrivateDNSName}}", groups: [...NODE_GROUPS, "eks:kube-proxy-windows"] },
  fargate: { username: "system:node:{{SessionName}}", groups: [...NODE_GROUPS, "system:node-proxier"] },
  hybrid: { username: "system:node:{{SessionName}}", groups: NODE_GROUPS },
};

/** The authenticator sees roles without their path, and ignores case. */
export const rowKey = (principalArn: string): string => withoutPath(principalArn).toLowerCase();

export const authKeyOf = (arn: string): AuthKey => (/^[^/]*:user\//i.test(arn) ? "mapUsers" : "mapRoles");

/** The Kubernetes group that Lanyard binds to a level. */
const levelGroup = ({ level, namespace }: LevelWord): string =>
  namespace ? `lanyard:${level}:${namespace}` : `lanyard:${level}`;

export function rowFor(principalArn: string, grants: Grant[]): Row {
  const arn = withoutPath(principalArn);
  const type = nodeTypeIn(grants);
  const node = type && NODE_ROWS[type];
  if (node) return { arn, ...node };
  const groups = sortedSet([...levelsIn(grants).map(levelGroup), ...groupsIn(grants)]);
  return { arn, username: usernameFor(principalArn, grants), groups };
}

const exceeds = (a: Row, b: Row) => a.username !== b.username || a.groups.some((group) => !b.groups.includes(group));
const isNode = ({ groups }: Row) => groups.includes("system:nodes");

export const rowComparison: Comparison<Row> = {
  same: sameRow,
  exceeds,
  // EKS writes the rows of managed nodes itself.
  usable: (observed, desired) => isNode(desired) && !exceeds(desired, observed),
  essential: isNode,
};

export const isLevelGroup = (group: string): boolean => group.startsWith("lanyard:");

export const isAdminRow = ({ groups }: Row): boolean =>
  groups.includes("system:masters") || groups.includes(levelGroup({ kind: "access", level: "cluster-admin" }));

export interface BindingSpec {
  /** Absent: a ClusterRoleBinding. */
  namespace?: string;
  name: string;
  /** As `<kind>/<name>`. */
  role: string;
  subjects: string[];
}

export function bindingFor(word: LevelWord, owner: string): BindingSpec {
  const { level, namespace } = word;
  return {
    namespace,
    name: `lanyard-${owner}-${level}`,
    role: `ClusterRole/${level}`,
    subjects: [`Group/${levelGroup(word)}`],
  };
}

export const bindingKey = ({ namespace, name }: Pick<BindingSpec, "namespace" | "name">): string =>
  namespace ? `${namespace}/${name}` : name;

export const bindingComparison: Comparison<BindingSpec> = {
  exceeds: (a, b) => a.role !== b.role || a.subjects.some((subject) => !b.subjects.includes(subject)),
};
