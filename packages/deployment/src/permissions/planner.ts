/** The role that plans a pull request. It runs code that nobody has reviewed yet, so it changes nothing and reads no secret. */

import { type PolicyDocument, policyOf, type Statement } from "@lanyard/core/documents";
import { plannerRoleArn } from "../names.ts";
import type { Target } from "../target.ts";
import { reconcileAccount } from "./accounts.ts";
import { permissionsFor } from "./functions.ts";
import { copyPinnedTags } from "./pins.ts";
import { allow } from "./statements.ts";

/** By service, so that a new one stays out until someone has thought about what its reads reveal. */
const HARMLESS_READ =
  /^((iam|eks|autoscaling|organizations|dynamodb):(Get|List|Describe|BatchGet|Query)|ec2:Describe(Instances|LaunchTemplate)|ssm:DescribeInstanceInformation$|secretsmanager:DescribeSecret$)/;

function readsIn(statements: Statement[]): Statement[] {
  return statements.flatMap((statement) => {
    const Action = [statement.Action ?? []].flat().filter((action) => HARMLESS_READ.test(action));
    return statement.Effect === "Allow" && Action.length > 0 ? { ...statement, Action } : [];
  });
}

/** A plan is a sweep without its writes. Lanyard's role in another account can write, so a planner there stands in for it. */
export function plannerPolicy(target: Target, account = target.account): PolicyDocument {
  if (account !== target.account) return policyOf(readsIn(reconcileAccount(target, account)));
  const { listRole } = target.config.organization ?? {};
  return policyOf([
    ...readsIn(permissionsFor("reconcile", target)),
    // Named apart, since other parameters may hold secrets.
    ...copyPinnedTags(target).map((statement) => ({ ...statement, Action: ["ssm:GetParameter"] })),
    ...allow("sts", ["AssumeRole"], [plannerRoleArn(target, "*"), ...(listRole ? [listRole] : [])]),
  ]);
}
