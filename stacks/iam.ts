import { type Iam, INLINE_POLICY_NAME, type Role } from "@lanyard/deployment";
import type { Place } from "./placement.ts";

/** By id. */
export type Policies = Map<string, aws.iam.Policy>;

export const createPolicies = (place: Place, { policies }: Iam): Policies =>
  new Map(
    policies.map(({ id, name: policyName, path, document }) => {
      const { name, options } = place(id, "policy");
      return [id, new aws.iam.Policy(name, { name: policyName, path, policy: JSON.stringify(document) }, options)];
    }),
  );

/** Replaces all of SST's default role, which anyone in the account may assume and which may write to any log. */
export const roleArgs = (role: Role, policies: Policies = new Map()): aws.iam.RoleArgs => ({
  name: role.name,
  assumeRolePolicy: JSON.stringify(role.trust),
  inlinePolicies: [{ name: INLINE_POLICY_NAME, policy: JSON.stringify(role.inlinePolicy) }],
  managedPolicyArns: role.attached.flatMap(({ id }) => policies.get(id)?.arn ?? []),
  tags: role.tags,
});
