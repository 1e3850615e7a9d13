/** The roles and managed policies that a deployment makes in one account. */

import { type Tags, UserError } from "@lanyard/core";
import { listOf, type PolicyDocument, policyOf, policySize, type Statement } from "@lanyard/core/documents";
import type { RoleName } from "./names.ts";

export interface RoleRequest {
  id: RoleName;
  name: string;
  trust: PolicyDocument;
  statements: Statement[];
  tags?: Tags;
}

export interface Role extends Omit<RoleRequest, "statements"> {
  inlinePolicy: PolicyDocument;
  /** Those that hold what did not fit inline. */
  attached: ManagedPolicy[];
}

export interface ManagedPolicy {
  id: string;
  name: string;
  path: string;
  document: PolicyDocument;
}

export interface Iam {
  roles: Role[];
  /** Every managed policy, attached or not. */
  policies: ManagedPolicy[];
}

export const INLINE_POLICY_NAME = "lanyard";

const LIMITS = { inline: 10_240, managed: 6144, attached: 10 };

/** Lets an AWS service take a role, for that account's resources only. */
export const serviceTrust = (service: string, account: string): PolicyDocument =>
  policyOf([
    {
      Effect: "Allow",
      Principal: { Service: `${service}.amazonaws.com` },
      Action: "sts:AssumeRole",
      Condition: { StringEquals: { "aws:SourceAccount": account } },
    },
  ]);

const sizeOf = (statements: Statement[]) => policySize(policyOf(statements));

/** As much of the statement as fits in `room` characters, and the rest. Only its list of resources is divided. */
function cutStatement(statement: Statement, room: number): [fitting?: Statement, rest?: Statement] {
  if (JSON.stringify(statement).length <= room) return [statement];
  const resources = listOf(statement.Resource);
  let size = JSON.stringify({ ...statement, Resource: [] }).length;
  const count = resources.findIndex((resource) => {
    size += JSON.stringify(resource).length + 1;
    return size > room;
  });
  if (count <= 0) return [undefined, statement];
  return [
    { ...statement, Resource: resources.slice(0, count) },
    { ...statement, Resource: resources.slice(count) },
  ];
}

/** The inline policy's statements, then those of each managed policy. */
function dividePermissions({ id, statements }: RoleRequest): Statement[][] {
  if (sizeOf(statements) <= LIMITS.inline) return [statements];
  // Each Deny stays inline, so that no Allow is attached before it. The long lists, which change most, go last.
  const rank = (statement: Statement) => (statement.Effect === "Deny" ? 0 : sizeOf([statement]));
  const waiting = statements.toSorted((a, b) => rank(a) - rank(b));
  let current: Statement[] = [];
  const policies = [current];
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const limit = policies.length === 1 ? LIMITS.inline : LIMITS.managed;
    const [fitting, rest] = cutStatement(next, limit - sizeOf(current) - ",".length);
    if (fitting) current.push(fitting);
    if (!rest) continue;
    if (policies.length > LIMITS.attached) throw tooManyPermissions(id, statements);
    waiting.unshift(rest);
    current = [];
    policies.push(current);
  }
  return policies;
}

const tooManyPermissions = (role: string, statements: Statement[]) =>
  new UserError(
    `The ${role} role would need ${sizeOf(statements).toLocaleString("en-US")} ` +
      `characters of policy, which is more than IAM's inline policy and ${LIMITS.attached} managed ones hold. ` +
      "It names each of the accounts in lanyard.yaml, and each role that may have pod, irsa or node. " +
      "Replace lists of roles with an allow rule for their path, such as role/teams/payments/*, " +
      "or divide the accounts between stages.",
  );

export function describeRole(request: RoleRequest): Role {
  const { statements: _, ...role } = request;
  const [inline = [], ...managed] = dividePermissions(request);
  return {
    ...role,
    inlinePolicy: policyOf(inline),
    attached: managed.map((statements, index) => ({
      id: `${role.id}-permissions-${index + 1}`,
      name: `${role.name}-permissions-${index + 1}`,
      path: "/",
      document: policyOf(statements),
    })),
  };
}

/** Throws `UserError` when a role's permissions are more than IAM holds. */
export function describeIam(requests: RoleRequest[]): Iam {
  const roles = requests.map(describeRole);
  return { roles, policies: roles.flatMap(({ attached }) => attached) };
}
