/** What a role, user, group or policy of aws-iam-operator's loses when Lanyard takes it over. */

import type { GroupSpec, PolicySpec, RoleSpec } from "../config/declared/specs.ts";
import { samePolicy } from "../documents/iam-policy/compare.ts";
import { actionCovers } from "../documents/iam-policy/covers.ts";
import { listOf, type PolicyDocument, statementsOf } from "../documents/iam-policy/document.ts";

export type AdoptedSpec = Partial<RoleSpec & GroupSpec & PolicySpec & { credentials: string[] }>;

/** A managed policy's document, by its ARN. AWS's own are not read. */
type Documents = (arn: string) => PolicyDocument | undefined;

const overlaps = (a: string, b: string) => actionCovers(a, b) || actionCovers(b, a);

/** The actions that the policy allows, and that the boundary denies on every resource or does not allow. */
export function actionsBeyondBoundary(policy: PolicyDocument, boundary: PolicyDocument): string[] {
  const everywhere = statementsOf(boundary).filter(
    ({ Resource, Condition }) => !Condition && listOf(Resource).includes("*"),
  );
  const actionsOf = (effect: string, statements = everywhere) =>
    statements.flatMap(({ Effect, Action }) => (Effect === effect ? listOf(Action) : []));
  const [allowed, denied] = [actionsOf("Allow"), actionsOf("Deny")];
  return [...new Set(actionsOf("Allow", statementsOf(policy)))].filter(
    (action) => denied.some((one) => overlaps(one, action)) || !allowed.some((one) => actionCovers(one, action)),
  );
}

function boundaryLosses(boundary: string, policies: string[], documentOf: Documents): string[] {
  const limit = documentOf(boundary);
  if (!limit) return [`It gets the boundary ${boundary}, which does not exist yet.`];
  const losses = policies.flatMap((arn) => {
    const document = documentOf(arn);
    if (!document) return `${arn} was not compared with it.`;
    const actions = actionsBeyondBoundary(document, limit);
    return actions.length > 0 ? `That takes away all or part of ${actions.join(", ")}, from ${arn}.` : [];
  });
  return [`It gets the boundary ${boundary}.`, ...losses];
}

/** In sentences. */
export function lossesOnAdoption(before: AdoptedSpec, after: AdoptedSpec, documentOf: Documents): string[] {
  const lost = (what: string, had: string[] = [], keeps: string[] = []) => {
    const gone = had.filter((one) => !keeps.includes(one));
    return gone.length > 0 ? [`It loses ${what} that no granted manifest asks for: ${gone.join(", ")}.`] : [];
  };
  const replaced = (what: string, had?: PolicyDocument, gets?: PolicyDocument) =>
    had && gets && !samePolicy(had, gets) ? [`Its ${what} becomes that of the manifest.`] : [];
  const { boundary, policies = [] } = after;
  return [
    ...(boundary && boundary !== before.boundary ? boundaryLosses(boundary, policies, documentOf) : []),
    ...lost("policies", [...(before.policies ?? []), ...Object.keys(before.inlinePolicies ?? {})], policies),
    ...lost("members", before.users, after.users),
    ...lost("credentials", before.credentials, after.credentials),
    ...replaced("trust policy", before.trust, after.trust),
    ...replaced("document", before.document, after.document),
  ];
}
