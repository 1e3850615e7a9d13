/** The permissions boundaries of pods' roles, which a deployment and each enrolment make in their account. */

import { parseArn, UserError } from "@lanyard/core";
import {
  BOUNDARY_PATH,
  type BoundaryKind,
  boundaryDocument,
  boundaryName,
  type Config,
  needsOwnBoundary,
  type PodRoleSection,
  PRESETS,
  podRoleSections,
} from "@lanyard/core/config";
import { policySize } from "@lanyard/core/documents";
import type { ManagedPolicy } from "./iam.ts";
import type { Target } from "./target.ts";

const MAX_SIZE = 6144;

/** With every preset's, so that adding or removing one workload changes nothing in an enrolled account. */
export const BOUNDARIES: Record<PodRoleSection, BoundaryKind[]> = {
  workloads: ["workloads", ...PRESETS.filter(needsOwnBoundary).map(({ name }) => ({ preset: name }))],
  namespaces: ["namespaces"],
};

/** The roles that Lanyard assumes under names of the user's choice. Accounts that use one name need one ARN. */
function assumedRoles(config: Config, partition: string): string[] {
  const { role: member, listRole } = config.organization ?? {};
  const arns = [
    ...config.accounts.map(({ role }) => role),
    ...config.clusters.map((rule) => rule.kubernetesRole),
    listRole,
  ];
  const roles = [...arns.map((arn) => arn && parseArn(arn)?.resource), member && `role${member.path}${member.name}`];
  return [...new Set(roles.flatMap((role) => (role ? `arn:${partition}:iam::*:${role}` : [])))];
}

export function describeBoundaries({ config, partition, stage }: Target, account: string): ManagedPolicy[] {
  const alsoProtect = assumedRoles(config, partition);
  const kinds = podRoleSections(config).flatMap((section) => BOUNDARIES[section]);
  return kinds.map((kind) => {
    const document = boundaryDocument(kind, { partition, account, alsoProtect });
    if (policySize(document) > MAX_SIZE) {
      throw new UserError(
        `The boundaries of pods' roles list the ${alsoProtect.length} names under accounts[].role and kubernetesRole, ` +
          `and would pass IAM's limit of ${MAX_SIZE} characters. Use the same name in every account.`,
      );
    }
    const id = `boundary-${typeof kind === "string" ? kind : kind.preset}`;
    return { id, name: boundaryName(stage, kind), path: BOUNDARY_PATH, document };
  });
}
