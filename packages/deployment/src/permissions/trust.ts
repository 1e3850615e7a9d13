/** Editing the trust of, and passing, the roles that the file names. */

import { fillPlaceholders, type PrincipalRef, type WordKind } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";
import type { Statement } from "@lanyard/core/documents";
import { widenToAccount } from "@lanyard/core/policy";
import { organizationRoleArn } from "../names.ts";
import type { Target } from "../target.ts";
import { allow, ownRolesIn } from "./statements.ts";

/** The file's rules as they may be on any cluster of the account. */
const rulesIn = ({ config, partition }: Target, account: string) => ({
  allow: config.allow.map((rule) => widenToAccount(rule, partition, account)),
  grants: config.grants.map((grant) => widenToAccount(grant, partition, account)),
});

/**
 * IAM's `*` also crosses `/`, so these are a little wider than the rules; the rules still decide. A role that the
 * file names with its account is listed for every account, since IAM lets nobody edit a role from outside its own.
 */
function rolesAskedFor(target: Target, account: string, kinds: WordKind[], managedOnly: boolean): string[] {
  const { partition, account: home } = target;
  const rules = rulesIn(target, account);
  const applies = ({ words, trust }: Config["grants" | "allow"][number]) =>
    words.some(({ kind }) => kinds.includes(kind)) && (!managedOnly || trust === "manage");
  const arnsOf = ({ type, account: owner = account, path, name, declared }: PrincipalRef, anyPath: boolean) => {
    if (type !== "role" || (declared && account !== home)) return [];
    const paths = path ? [path] : anyPath ? ["/", "/*/"] : ["/"];
    return paths.map((one) => `arn:${partition}:iam::${owner}:role${one}${declared ? "*" : name}`.replace(/\*+/g, "*"));
  };
  // A PodRole may name an existing role for either method.
  const forNamespaces = (target.config.namespaces ?? []).flatMap(({ roles }) =>
    fillPlaceholders(roles, { partition, account, region: "*", cluster: "*", namespace: "*" }),
  );
  return [
    ...forNamespaces.flatMap((ref) => arnsOf(ref, false)),
    ...rules.allow.filter(applies).flatMap(({ principals }) => principals.flatMap((ref) => arnsOf(ref, false))),
    ...rules.grants.filter(applies).flatMap(({ principal }) => arnsOf(principal, true)),
  ];
}

export const editTrust = (target: Target, account: string): Statement[] =>
  allow("iam", ["UpdateAssumeRolePolicy"], rolesAskedFor(target, account, ["pod", "irsa"], true));

/** AWS does not say to which of these a node's access entry passes its role. */
const NODE_SERVICES = ["ec2.amazonaws.com", "eks.amazonaws.com"];

export function passRoles(target: Target, account: string): Statement[] {
  const { config, partition } = target;
  const targets = rulesIn(target, account).grants.flatMap(({ options }) => options.targetRole ?? []);
  const nodePools = account === target.account ? (config.iam?.nodePools ?? []) : [];
  const roles = `arn:${partition}:iam::${account}:role`;
  const pools = nodePools.some((pool) => !pool.instanceProfile) ? [`${roles}${config.iam?.path}*`] : [];
  // Which role an existing instance profile holds is not known at deploy. This passes one only as a node, never to a pod.
  const profiles = nodePools.some((pool) => pool.instanceProfile && pool.clusters) ? [`${roles}/*`] : [];
  return [
    ...allow("iam", ["PassRole"], [...rolesAskedFor(target, account, ["pod", "node"], false), ...targets, ...pools]),
    ...allow("iam", ["PassRole"], profiles, { StringEquals: { "iam:PassedToService": NODE_SERVICES } }),
  ];
}

/** However wide a rule is, no pod may run as Lanyard. */
export function protectOwnRoles(target: Target, account: string): Statement[] {
  const { config, partition, account: home } = target;
  const { role: memberRole, listRole } = config.organization ?? {};
  const accountRoles = [
    ...config.accounts.flatMap(({ role }) => role ?? []),
    ...(memberRole ? [organizationRoleArn(target, account)] : []),
  ];
  const assumed = [...(account === home ? [] : accountRoles), ...(listRole ? [listRole] : [])];
  return [
    {
      Effect: "Deny",
      Action: ["iam:UpdateAssumeRolePolicy", "iam:PassRole"],
      Resource: [...ownRolesIn(partition, account), ...assumed],
    },
  ];
}
