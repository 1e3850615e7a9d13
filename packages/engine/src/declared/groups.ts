import {
  AddUserToGroupCommand,
  CreateGroupCommand,
  DeleteGroupCommand,
  RemoveUserFromGroupCommand,
} from "@aws-sdk/client-iam";
import type { GroupSpec } from "@lanyard/core/config";
import { isLive } from "@lanyard/core/plan";
import { tryAll } from "../async.ts";
import { unlessMissing } from "../errors.ts";
import { ABSENT } from "../pass/kind.ts";
import { declaredKind, type Estate, missingFrom } from "./estate.ts";
import { groupHolder, NO_PERMISSIONS, permissionsIn, syncHolder } from "./holders.ts";

export function groupKind(estate: Estate) {
  const { iam, pass } = estate;

  const update = (before: GroupSpec, after: GroupSpec) => {
    const GroupName = after.name;
    for (const user of [...missingFrom(before.users, after.users), ...missingFrom(after.users, before.users)]) {
      estate.touch("user", user);
    }
    return tryAll([
      ...missingFrom(before.users, after.users).map(
        (UserName) => () => unlessMissing(iam.send(new RemoveUserFromGroupCommand({ GroupName, UserName }))),
      ),
      () => syncHolder(groupHolder(iam, GroupName), before, after),
      ...missingFrom(after.users, before.users).map(
        (UserName) => () => iam.send(new AddUserToGroupCommand({ GroupName, UserName })),
      ),
    ]);
  };

  return declaredKind<GroupSpec>(estate, {
    name: "group",
    noun: "group",

    async read(key, { claim }) {
      const group = estate.groups.get(key);
      if (!group) return ABSENT;
      const { GroupName = key, Path = "/", GroupId } = group;
      const members = [...estate.users.values()].filter(({ GroupList }) => GroupList?.includes(GroupName));
      const spec = {
        name: GroupName,
        path: Path,
        ...permissionsIn(group.AttachedManagedPolicies, group.GroupPolicyList),
        users: members.map(({ UserName = "" }) => UserName).sort(),
      };
      const noted = (await estate.made("group", key))?.id;
      // A crash between making a group and noting its id leaves an empty one, at the claimed path.
      const isBare = spec.users.length + spec.policies.length + Object.keys(spec.inlinePolicies).length === 0;
      const justMade = noted !== GroupId && isBare && claim && isLive(claim) && claim.spec.path === Path;
      if (justMade) await estate.remember("group", key, { id: GroupId });
      return { state: "present", spec, mark: justMade || noted === GroupId ? pass.markFor("group", key) : undefined };
    },

    async create(spec) {
      const { Group } = await iam.send(new CreateGroupCommand({ GroupName: spec.name, Path: spec.path }));
      return { made: { id: Group?.GroupId }, spec: { ...spec, ...NO_PERMISSIONS, users: [] } };
    },

    async update(before, after, mark) {
      const key = after.name.toLowerCase();
      if (mark) await estate.remember("group", key, { id: estate.groups.get(key)?.GroupId });
      await update(before, after);
    },

    async remove(spec) {
      await update(spec, { ...spec, ...NO_PERMISSIONS, users: [] });
      await iam.send(new DeleteGroupCommand({ GroupName: spec.name }));
    },

    unmark: async () => {},
  });
}
