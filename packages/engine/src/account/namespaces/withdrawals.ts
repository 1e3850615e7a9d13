/**
 * The rules judge a policy together with whoever is to hold it. So whoever is not must lose it before it changes, and
 * a group must lose its old policies before it gains members, and its old members before it gains policies.
 */

import { RemoveUserFromGroupCommand } from "@aws-sdk/client-iam";
import type { GroupSpec } from "@lanyard/core/config";
import { tryAll } from "../../async.ts";
import { unlessMissing } from "../../errors.ts";
import { groupHolder, roleHolder, userHolder } from "../declared/holders.ts";
import { missingFrom } from "../declared/kind.ts";
import type { NamespaceIam, Update } from "./kinds.ts";

/** One of the cluster's roles, users or groups, with what it is to keep. */
export interface Keeper {
  type: "role" | "user" | "group";
  key: string;
  policies: string[];
  users: string[];
}

const HOLDERS = { role: roleHolder, user: userHolder, group: groupHolder };

const detach = ({ iam }: NamespaceIam, type: Keeper["type"], name: string, arns: string[]) =>
  arns.map((arn) => () => unlessMissing(HOLDERS[type](iam, name).detach(arn)));

const removeMembers = ({ iam }: NamespaceIam, GroupName: string, users: string[]) =>
  users.map((UserName) => () => unlessMissing(iam.send(new RemoveUserFromGroupCommand({ GroupName, UserName }))));

export const withdrawPolicy = (iam: NamespaceIam, arn: string, keepers: Keeper[]): Promise<unknown> =>
  tryAll(
    keepers
      .filter(({ type, key }) => iam.attachedTo(type, key).includes(arn))
      .flatMap(({ type, key, policies, users }): (() => Promise<unknown>)[] => {
        if (!policies.includes(arn)) return detach(iam, type, key, [arn]);
        return type === "group" ? removeMembers(iam, key, missingFrom(iam.membersOf(key), users)) : [];
      }),
  );

export function narrowGroup(iam: NamespaceIam, { observed, desired }: Update<GroupSpec>): Promise<unknown> {
  const [before, after] = [observed.spec, desired.spec];
  const gains = (list: "users" | "policies") => missingFrom(after[list], before[list]).length > 0;
  return tryAll([
    ...removeMembers(iam, before.name, gains("policies") ? missingFrom(before.users, after.users) : []),
    ...detach(iam, "group", before.name, gains("users") ? missingFrom(before.policies, after.policies) : []),
  ]);
}
