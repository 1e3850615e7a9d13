/** What enrols another account. CloudFormation, Terraform and the sandbox all make exactly this. */

import { digest } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";
import { type PolicyDocument, policyOf } from "@lanyard/core/documents";
import { describeBoundaries } from "./boundaries.ts";
import { describeForwarding, type Forwarding } from "./forwarding.ts";
import { describeIam, type Iam, type RoleRequest } from "./iam.ts";
import { type FunctionName, roleName } from "./names.ts";
import { reconcileAccount, runCommands } from "./permissions/accounts.ts";
import { anyTarget, PLACEHOLDERS } from "./placeholders.ts";
import type { Target } from "./target.ts";

export interface Enrolment extends Iam {
  forwarding: Forwarding;
}

/** The account role carries `enrolmentDigest` in this tag, so that a sweep can tell when it is out of date. */
export const ENROLMENT_TAG = "lanyard-enrolment";

/** By the callers' ARNs rather than as principals, so that it survives Lanyard's roles being remade. */
export function trustOfRoles(
  { partition, account, stage }: Target,
  names: FunctionName[],
  operators: string[],
): PolicyDocument {
  const functions = names.map((name) => `arn:${partition}:iam::${account}:role/${roleName(stage, name)}`);
  return policyOf([
    {
      Effect: "Allow",
      Principal: { AWS: `arn:${partition}:iam::${account}:root` },
      Action: "sts:AssumeRole",
      Condition: { ArnLike: { "aws:PrincipalArn": [...functions, ...operators] } },
    },
  ]);
}

const accountRole = (target: Target, account: string, operators: string[]): RoleRequest => ({
  id: "account",
  name: roleName(target.stage, "account"),
  trust: trustOfRoles(target, ["route", "reconcile"], operators),
  statements: [...reconcileAccount(target, account), ...runCommands(target, account)],
});

function enrolmentWith(role: RoleRequest, target: Target, account: string): Enrolment {
  const { roles, policies } = describeIam([role]);
  const forwarding = describeForwarding(target, account);
  return { roles, policies: [...policies, ...describeBoundaries(target, account)], forwarding };
}

/** Changes when this file, or this version of Lanyard, needs something else of an enrolled account. */
export function enrolmentDigest(config: Config): string {
  const [target, account] = [anyTarget(config), PLACEHOLDERS.member];
  return digest(enrolmentWith(accountRole(target, account, []), target, account));
}

/** `operators` are roles in Lanyard's account that may also assume the account role, to run `plan` and the like. */
export function describeEnrolment(target: Target, account: string, operators: string[] = []): Enrolment {
  const tags = { [ENROLMENT_TAG]: enrolmentDigest(target.config) };
  return enrolmentWith({ ...accountRole(target, account, operators), tags }, target, account);
}
