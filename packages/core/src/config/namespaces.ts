/** The `namespaces` section: what custom resources may ask for. */

import { ungrouped } from "../arn.ts";
import { resourceCovers } from "../documents/iam-policy/covers.ts";
import type { ClusterMatch, PrincipalRef } from "../model.ts";
import { oneOf } from "../typed.ts";
import { clusterMatch, integer, list, matching, mistyped, parsed, principal, section } from "./fields.ts";
import type { Rule } from "./origin.ts";

/** An AssumeRolePolicy makes nothing in AWS, and comes with Role. */
export const RULE_KINDS = ["PodRole", "Role", "Policy", "PolicyAttachment", "User", "Group"] as const;
export type RuleKind = (typeof RULE_KINDS)[number];

export const NAMED_KINDS = ["Role", "Policy", "User", "Group"] as const satisfies RuleKind[];

/** Every list but `kinds` holds patterns. */
export interface NamespaceRule extends Rule {
  match: string[];
  clusters: ClusterMatch;
  kinds: RuleKind[];
  actions: string[];
  resources: string[];
  /** ARNs of managed policies. */
  policies: string[];
  /** Existing roles that a PodRole may run as. */
  roles: PrincipalRef[];
  /** The name of a managed policy in the cluster's account. Absent: the deployment's own. */
  boundary?: string;
  names: string[];
  /** Services and ARNs. */
  trusts: string[];
  /** Such as `role/payments-api`. */
  adopts: string[];
  /** Other namespaces that its resources may refer to. */
  references: string[];
  maxRoles: number;
  maxResources: number;
}

/** Whether any rule lets a namespace have one of aws-iam-operator's kinds. */
export const usesOperatorKinds = ({ namespaces = [] }: { namespaces?: NamespaceRule[] }): boolean =>
  namespaces.some(({ kinds }) => kinds.some((one) => one !== "PodRole"));

const lowerCase = (typed: string) => typed.toLowerCase();

const namespace = matching(/^(?!-)[a-z\d*-]{1,63}(?<!-)$/, "a namespace, or a pattern with *", lowerCase);

const kind = parsed((typed) => {
  const known = RULE_KINDS.find((one) => lowerCase(one) === lowerCase(typed));
  if (lowerCase(typed) === "assumerolepolicy") mistyped("AssumeRolePolicy comes with Role. Leave it out.");
  return known ?? oneOf(typed, RULE_KINDS, `one of ${RULE_KINDS.join(", ")}`);
});

const resource = parsed((typed) =>
  typed === "*" || (typed.startsWith("arn:") && resourceCovers(typed, typed))
    ? typed
    : mistyped(`"${typed}" is not * or an ARN with all six parts, such as arn:aws:s3:::bucket/*.`),
);

const policy = matching(
  /^arn:aws[a-z-]*:iam::(\d{12}|aws):policy\/[\w+=,.@/*?-]+$/,
  "the ARN of a policy, or a pattern",
);

const role = principal(true).refine(({ type }) => type === "role", "A pod can run only as a role.");

const trusted = matching(
  /^(\*|\d{12}|[a-z\d*-]+(\.[a-z\d*-]+)+|arn:aws[a-z-]*:(iam|sts)::[\d*]+:\S+)$/,
  "a service, an account id, or the ARN of a principal or an identity provider",
  (typed) => (typed.startsWith("arn:") ? typed : lowerCase(ungrouped(typed))),
);

export const namespaceRule = section({
  match: list(namespace)
    .refine((found) => found.length > 0, "It must name a namespace, or a pattern.")
    .describe("The namespaces that the rule is for."),
  clusters: clusterMatch,
  kinds: list(kind).describe("Default: PodRole. Also Role, Policy, PolicyAttachment, User and Group."),
  actions: list(matching(/^(\*|[\w-]+:[\w*?]+)$/, "* or service:Name")).describe("What a statement may allow."),
  resources: list(resource).describe("What it may allow those actions on."),
  policies: list(policy).describe("Managed policies that may be attached."),
  roles: list(role).describe("Existing roles that a PodRole may run as."),
  boundary: matching(/^([\w+=,.@-]+\/)*[\w+=,.@-]{1,128}$/, "the name of a managed policy")
    .optional()
    .describe("The name of a managed policy in each account. Default: the deployment's own boundary."),
  names: list(matching(/^[\w+=,.@*?-]{1,128}$/, "a name that IAM allows, or a pattern")).describe(
    "IAM names that a Role, Policy, User or Group may choose.",
  ),
  trusts: list(trusted).describe("Principals that a Role may trust, beyond its namespace's service accounts."),
  adopts: list(
    matching(/^(role|user|group|policy)\/[\w+=,.@*?-]{1,128}$/, "role/, user/, group/ or policy/ and a name"),
  ).describe("What aws-iam-operator made, and adopt may take over."),
  references: list(namespace).describe("Other namespaces that resources may refer to."),
  maxRoles: integer(0, 1000).default(20).describe("Roles and users for each namespace."),
  maxResources: integer(0, 5000).default(100).describe("Resources of all kinds for each namespace."),
})
  .superRefine((rule, context) => {
    const report = (key: string, message: string) => context.addIssue({ code: "custom", message, path: [key] });
    if (rule.actions.length > 0 && rule.resources.length === 0) report("actions", "It needs resources.");
    if (rule.resources.length > 0 && rule.actions.length === 0) report("resources", "It needs actions.");
    const named = NAMED_KINDS.find((one) => rule.kinds.includes(one));
    if (named && rule.names.length + rule.adopts.length === 0) {
      report("kinds", `A ${named} chooses its own name in IAM, so the rule needs names, such as "{namespace}_*".`);
    }
  })
  .transform((rule): NamespaceRule => ({ ...rule, kinds: rule.kinds.length > 0 ? rule.kinds : ["PodRole"] }));
