/** What `recover` and `uninstall` do with an account's pod roles. */

import { CLUSTER_ARN_TAG, type RoleSpec } from "@lanyard/core/config";
import type { Claim } from "@lanyard/core/plan";
import { readAccount } from "../../aws/iam.ts";
import { recoverClaims, releaseResources } from "../../converge/ownership.ts";
import type { Pass } from "../../converge/pass.ts";
import { accountOfScope } from "../../scopes.ts";
import { podRolesJob } from "../../state/pod-roles.ts";
import { podRoleKind } from "./kind.ts";

/** Makes a claim for each role that has lost its own. */
export async function* recoverPodRoles(pass: Pass): AsyncGenerator<Claim> {
  const kind = podRoleKind(pass, await readAccount(pass.aws.iam(accountOfScope(pass.scope)), false));
  yield* await recoverClaims(pass, kind, (await kind.keys?.()) ?? [], (_key, { spec }) => {
    const arn = spec.tags?.[CLUSTER_ARN_TAG];
    return arn ? { job: podRolesJob(arn), grants: [] } : undefined;
  });
}

/** Gives the keys of those that it could not release, with the cause. */
export const releasePodRoles = (pass: Pass, claims: Claim<RoleSpec>[]): Promise<Map<string, string>> =>
  releaseResources(pass, podRoleKind(pass), claims);
