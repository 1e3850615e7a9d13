/** The function `elevate`, and those who call it. It can reach neither IAM nor a cluster, and can assume no role. */

import { type PolicyDocument, policyOf, type Statement } from "@lanyard/core/documents";
import { functionArn, tableName } from "../names.ts";
import { arnIn, type Target } from "../target.ts";
import { allow } from "./statements.ts";

/** Where `reconcile` records what came of each request. */
export const ELEVATIONS_PARTITION = "elevations";

/** It writes only the partition that bears its own ARN. It reads the clusters and the index of principals too. */
export function recordElevations(target: Target): Statement[] {
  const table = [arnIn(target, "dynamodb", `table/${tableName(target.stage)}`)];
  const within = (...partitions: string[]) => ({ "ForAllValues:StringLike": { "dynamodb:LeadingKeys": partitions } });
  const own = functionArn(target, "elevate");
  return [
    ...allow("dynamodb", ["UpdateItem"], table, within(own)),
    ...allow("dynamodb", ["GetItem", "Query"], table, within(own, ELEVATIONS_PARTITION, "fleet", "principals#*")),
  ];
}

/** All that those who ask and approve need, in any enrolled account. */
export const requesterPolicy = (home: Omit<Target, "config">): PolicyDocument =>
  policyOf(allow("lambda", ["InvokeFunction"], [functionArn(home, "elevate")]));
