/** Making roles for pods: only under their two paths, and only with that path's boundaries. */

import { fillPlaceholders } from "@lanyard/core";
import {
  BOUNDARY_PATH,
  type Boundary,
  boundaryArn,
  type Config,
  POD_ROLE_PATHS,
  type PodRoleSection,
  podRoleSections,
} from "@lanyard/core/config";
import type { Statement } from "@lanyard/core/documents";
import { sortedSet } from "@lanyard/core/plan";
import { BOUNDARIES } from "../boundaries.ts";
import type { Target } from "../target.ts";
import { allow } from "./statements.ts";

/** Granted whatever the file says, so that the roles still go when their section does. */
const READ_AND_REMOVE = [
  ...["ListAttachedRolePolicies", "ListRolePolicies", "GetRolePolicy", "ListInstanceProfilesForRole"],
  ...["UpdateAssumeRolePolicy", "DetachRolePolicy", "DeleteRolePolicy", "UntagRole", "DeleteRole"],
];

const ADD_PERMISSIONS = ["CreateRole", "PutRolePolicy", "AttachRolePolicy", "PutRolePermissionsBoundary"];

const CHANGE_POLICY = ["CreatePolicy", "CreatePolicyVersion", "SetDefaultPolicyVersion", "DeletePolicy"];

function namedBoundaries({ workloads = [], namespaces = [] }: Config, section: PodRoleSection): Boundary[] {
  return section === "workloads"
    ? workloads.flatMap(({ boundary }) => (typeof boundary === "object" && "named" in boundary ? boundary : []))
    : namespaces.flatMap(({ boundary }) => (boundary ? { named: boundary } : []));
}

export function managePodRoles(target: Target, account: string): Statement[] {
  const { config, partition } = target;
  const rolesOf = (section: PodRoleSection) => `arn:${partition}:iam::${account}:role${POD_ROLE_PATHS[section]}*`;
  const onAnyCluster = <T>(data: T) =>
    fillPlaceholders(data, { partition, account, region: "*", cluster: "*", namespace: "*" });
  const arnsOf = (boundaries: Boundary[]) =>
    sortedSet(onAnyCluster(boundaries).map((boundary) => boundaryArn(target, account, boundary)));

  const sections = podRoleSections(config);
  const making = sections.flatMap((section) => {
    const boundaries = arnsOf([...BOUNDARIES[section], ...namedBoundaries(config, section)]);
    return allow("iam", ADD_PERMISSIONS, [rolesOf(section)], { StringLike: { "iam:PermissionsBoundary": boundaries } });
  });
  const named = arnsOf(sections.flatMap((section) => namedBoundaries(config, section)));
  const chainedTo = onAnyCluster(config.workloads?.flatMap(({ targetRole }) => targetRole ?? []) ?? []);
  return [
    ...allow("iam", READ_AND_REMOVE, [rolesOf("workloads"), rolesOf("namespaces")]),
    ...making,
    ...allow("iam", ["TagRole", "UpdateRole", "PassRole"], sections.map(rolesOf)),
    ...allow("iam", ["PassRole"], chainedTo),
    // An `iam` section with the path / would otherwise reach them.
    {
      Effect: "Deny",
      Action: CHANGE_POLICY.map((action) => `iam:${action}`),
      Resource: [`arn:${partition}:iam::${account}:policy${BOUNDARY_PATH}*`, ...named],
    },
  ];
}
