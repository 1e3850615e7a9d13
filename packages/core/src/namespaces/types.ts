/** Custom resources: what they ask for, and what is granted. All of it is plain JSON. */

import type { Statement } from "../documents/iam-policy/document.ts";
import type { Verdict } from "../reasons.ts";

export const POD_ROLE_API = "lanyard.internal/v1";
export const OPERATOR_API = "aws-iam.redradrat.xyz/v1beta1";

/** Each kind refers only to those before it. */
export const RESOURCE_KINDS = [
  "AssumeRolePolicy",
  "Policy",
  "PodRole",
  "Role",
  "User",
  "Group",
  "PolicyAttachment",
] as const;
export type ResourceKind = (typeof RESOURCE_KINDS)[number];

export const apiVersionOf = (kind: ResourceKind): string => (kind === "PodRole" ? POD_ROLE_API : OPERATOR_API);

export interface ResourceRef<Kind extends ResourceKind = ResourceKind> {
  kind: Kind;
  namespace: string;
  name: string;
}

export const formatResource = ({ kind, namespace, name }: ResourceRef): string => `${kind} ${namespace}/${name}`;

/** A manifest has none of what the API server adds. */
export interface ResourceMeta extends ResourceRef {
  uid?: string;
  generation?: number;
  createdAt?: number;
}

export interface PodRoleRequest {
  kind: "PodRole";
  serviceAccount: string;
  method: "pod" | "irsa";
  statements: Statement[];
  policies: string[];
  /** An existing role, in place of statements and policies. The role that IAM has must be under this very path. */
  role?: { account?: string; path: string; name: string };
}

export interface RoleRequest {
  kind: "Role";
  iamName: string;
  description: string;
  maxSessionDuration: number;
  /** Once granted, it holds the statements of `trustFrom`. It never holds the one that `addIRSAPolicy` adds. */
  trust: Statement[];
  trustFrom?: ResourceRef<"AssumeRolePolicy">;
  /** Both are about the service account that has the resource's name. */
  addIRSAPolicy: boolean;
  createServiceAccount: boolean;
}

export interface AssumeRolePolicyRequest {
  kind: "AssumeRolePolicy";
  statements: Statement[];
}

export interface PolicyRequest {
  kind: "Policy";
  iamName: string;
  description: string;
  statements: Statement[];
}

export interface UserRequest {
  kind: "User";
  iamName: string;
  createLoginProfile: boolean;
  createProgrammaticAccess: boolean;
}

export interface GroupRequest {
  kind: "Group";
  iamName: string;
  users: ResourceRef<"User">[];
}

export interface AttachmentRequest {
  kind: "PolicyAttachment";
  /** A Policy, or the ARN of a managed policy. */
  policy: ResourceRef<"Policy"> | string;
  target: ResourceRef<"Role" | "User" | "Group">;
}

export type ResourceRequest =
  | PodRoleRequest
  | RoleRequest
  | AssumeRolePolicyRequest
  | PolicyRequest
  | UserRequest
  | GroupRequest
  | AttachmentRequest;

export type CustomResource = {
  meta: ResourceMeta;
  /** It is deleted, and only a finalizer keeps it listed. */
  terminating: boolean;
} & ({ request: ResourceRequest } | { problem: string });

/** To be stored, and handed back as `held` on the next pass. */
export interface GrantedResource<Request extends ResourceRequest = ResourceRequest> {
  /** As it was when this was asked for. */
  meta: ResourceMeta;
  request: Request;
  /** Of the role or user that it makes. Absent: the deployment's own. */
  boundary?: string;
  /** A rule's `adopts` has its name. */
  adoptable?: true;
}

export interface ResourceDecision {
  meta: ResourceMeta;
  /** On what the resource asks for now. */
  verdict: Verdict;
  /** Beside a refusal, it is what an earlier generation was granted. */
  granted?: GrantedResource;
}

/** For one resource. All but the first are IAM's own. */
export const RESOURCE_LIMITS = {
  specCharacters: 32_768,
  inlinePolicyCharacters: 10_240,
  managedPolicyCharacters: 6144,
  trustPolicyCharacters: 8192,
  policies: 10,
};
