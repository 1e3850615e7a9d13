/** Reading roles and users. */

import { policyOf, type Statement } from "@lanyard/core/documents";
import type { Target } from "../target.ts";
import { allow } from "./statements.ts";

const READ_PRINCIPAL = ["GetRole", "GetUser", "ListGroupsForUser"];

/** Narrows the account role when route assumes it, so that only reconcile can write in any account. */
export const ROUTE_SESSION_POLICY = JSON.stringify(policyOf(allow("iam", READ_PRINCIPAL, ["*"])));

export const readPrincipals = ({ partition }: Target, account: string): Statement[] =>
  allow(
    "iam",
    READ_PRINCIPAL,
    ["role", "user"].map((type) => `arn:${partition}:iam::${account}:${type}/*`),
  );

export const listPrincipals = (): Statement[] =>
  allow("iam", ["GetAccountAuthorizationDetails", "GetAccountSummary", "ListRoles"], ["*"]);
