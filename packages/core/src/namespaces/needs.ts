/** A request is split into needs, each of which one single rule must meet. */

import type { NamespaceRule } from "../config/namespaces.ts";
import { actionCovers, covers, resourceCovers } from "../documents/iam-policy/covers.ts";
import { listOf, type Statement } from "../documents/iam-policy/document.ts";
import { matchesPattern } from "../pattern.ts";
import { formatPrincipalRef } from "../principals.ts";
import type { PodRoleRequest, ResourceRef } from "./types.ts";

export type RuleList = "actions" | "resources" | "policies" | "roles" | "names" | "trusts" | "references";

export interface Need {
  /** The part of the resource that has it. */
  where: string;
  /** What of it the rule does not allow. Empty when the rule meets it. */
  beyond(rule: NamespaceRule): string[];
  /** What a rule would list to meet it. */
  metBy: Partial<Record<RuleList, string[]>>;
  /** What it holds that no rule can allow. */
  never?: string;
}

export const neverMet = (where: string, what: string): Need => ({
  where,
  beyond: () => [what],
  metBy: {},
  never: what,
});

export function describeStatement(owner: string, { Sid }: Statement, index: number): string {
  return `${owner}[${index}]${Sid ? ` (${Sid})` : ""}`;
}

/** What an Allow leaves out cannot be compared with a rule. */
export const negationIn = (statement: Statement) =>
  (["NotAction", "NotResource", "NotPrincipal"] as const).find((key) => statement[key] !== undefined);

/** A condition can only narrow an Allow, and a Deny only takes away, so neither needs anything. */
export function statementNeeds(owner: string, statements: Statement[]): Need[] {
  return statements.flatMap((statement, index): Need[] => {
    if (statement.Effect === "Deny") return [];
    const where = describeStatement(owner, statement, index);
    const refused = negationIn(statement) ?? (statement.Principal && "Principal");
    if (refused) return [neverMet(where, `${refused} in an Allow`)];
    const [actions, resources] = [listOf(statement.Action), listOf(statement.Resource)];
    const unreadable = resources.find((one) => !resourceCovers(one, one));
    const beyond = (rule: NamespaceRule) => [
      ...actions.filter((action) => !rule.actions.some((one) => actionCovers(one, action))),
      ...resources.filter((resource) => !rule.resources.some((one) => resourceCovers(one, resource))),
    ];
    const arns = resources.every((one) => one === "*" || one.startsWith("arn:"));
    return [{ where, beyond, metBy: { actions, resources: arns && !unreadable ? resources : ["*"] } }];
  });
}

export const single = (
  where: string,
  list: RuleList,
  asked: string,
  meets: (rule: NamespaceRule) => boolean,
): Need => ({
  where,
  beyond: (rule) => (meets(rule) ? [] : [asked]),
  metBy: { [list]: [asked] },
});

export const policyNeed = (where: string, arn: string): Need =>
  single(where, "policies", arn, ({ policies }) => policies.some((pattern) => resourceCovers(pattern, arn)));

/** `*` stays within one part of the path, as in an allow rule. */
export function roleNeed(role: NonNullable<PodRoleRequest["role"]>, clusterAccount: string): Need {
  const { account = clusterAccount, path, name } = role;
  return single("role", "roles", formatPrincipalRef({ type: "role", ...role }), ({ roles }) =>
    roles.some(
      (pattern) =>
        (pattern.account ?? clusterAccount) === account &&
        matchesPattern((pattern.path ?? "/") + pattern.name, path + name),
    ),
  );
}

// IAM's names are the same whatever their case.
const nameMatches = (pattern: string, name: string) => covers(pattern.toLowerCase(), name.toLowerCase());

export const adopts = (rule: NamespaceRule, kind: string, iamName: string): boolean =>
  rule.adopts.some((pattern) => nameMatches(pattern, `${kind}/${iamName}`));

/** What the operator made keeps its name, whatever `names` says. */
export const nameNeed = (kind: string, iamName: string): Need =>
  single(
    "The name in IAM",
    "names",
    iamName,
    (rule) => rule.names.some((pattern) => nameMatches(pattern, iamName)) || adopts(rule, kind, iamName),
  );

export function referenceNeeds(from: string, references: ResourceRef[]): Need[] {
  return references
    .filter(({ namespace }) => namespace !== from)
    .map(({ kind, namespace, name }) =>
      single(`The reference to ${kind} ${name} in another namespace`, "references", namespace, (rule) =>
        rule.references.some((pattern) => matchesPattern(pattern, namespace)),
      ),
    );
}
