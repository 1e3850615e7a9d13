import {
  CreateUserCommand,
  DeleteUserCommand,
  paginateListGroupsForUser,
  RemoveUserFromGroupCommand,
} from "@aws-sdk/client-iam";
import type { HolderSpec } from "@lanyard/core/config";
import { MARK_KEY } from "@lanyard/core/plan";
import { fromPages, tryAll } from "../../async.ts";
import { markIn, markTag, tagList } from "../../aws/iam.ts";
import { ABSENT } from "../../converge/kind.ts";
import { isNamed } from "../../errors.ts";
import type { AccountIam } from "./account-iam.ts";
import { declarableTags, NO_PERMISSIONS, permissionsIn, syncHolder, userHolder, withoutSafeguards } from "./holders.ts";
import { declaredKind, unlessForbidden } from "./kind.ts";
import { deniesIn } from "./permission-changes.ts";
import { deleteKeys, deleteOwnCredentials, deletePassword } from "./sign-in.ts";

export function userKind(accountIam: AccountIam) {
  const { iam } = accountIam;
  return declaredKind<HolderSpec>(accountIam, {
    name: "user",
    noun: "user",
    keys: async () => [...accountIam.users].flatMap(([key, { Tags }]) => (markIn(Tags) ? key : [])),

    async read(key, { desired, claim }) {
      const user = accountIam.users.get(key);
      if (!user) return ABSENT;
      const spec = {
        name: user.UserName ?? key,
        path: user.Path ?? "/",
        ...withoutSafeguards(permissionsIn(user.AttachedManagedPolicies, user.UserPolicyList), desired),
        boundary: user.PermissionsBoundary?.PermissionsBoundaryArn,
        tags: declarableTags(user.Tags, desired, claim?.applied, claim?.spec),
      };
      return { state: "present", spec, mark: markIn(user.Tags) };
    },

    async create(spec, mark) {
      const Tags = tagList({ ...spec.tags, ...markTag(mark) });
      const input = { UserName: spec.name, Path: spec.path, PermissionsBoundary: spec.boundary, Tags };
      await iam.send(new CreateUserCommand(input));
      return { spec: { ...spec, ...NO_PERMISSIONS } };
    },

    update: (before, after, mark) => syncHolder(userHolder(iam, after.name), before, after, mark, deniesIn(accountIam)),

    async remove(spec) {
      const UserName = spec.name;
      const groups = await fromPages(paginateListGroupsForUser({ client: iam }, { UserName }), (page) => page.Groups);
      const leave = (GroupName?: string) =>
        unlessForbidden(
          iam.send(new RemoveUserFromGroupCommand({ UserName, GroupName })),
          `It has no password, key or policy left, but is in the group ${GroupName}, which Lanyard may not change.`,
        );
      await tryAll([
        () => deleteKeys(iam, UserName),
        () => deletePassword(iam, UserName),
        () =>
          syncHolder(userHolder(iam, UserName), spec, { ...spec, ...NO_PERMISSIONS }, undefined, deniesIn(accountIam)),
        ...groups.map(
          ({ GroupName }) =>
            () =>
              leave(GroupName),
        ),
      ]);
      const deleteUser = () => iam.send(new DeleteUserCommand({ UserName }));
      await deleteUser().catch(async (error) => {
        if (!isNamed(error, "DeleteConflictException")) throw error;
        await deleteOwnCredentials(iam, UserName);
        await deleteUser();
      });
    },

    unmark: (key) => userHolder(iam, accountIam.users.get(key)?.UserName ?? key).untag([MARK_KEY]),
  });
}
