import {
  AddUserToGroupCommand,
  CreateGroupCommand,
  DeleteGroupCommand,
  RemoveUserFromGroupCommand,
} from "@aws-sdk/client-iam";
import type { GroupSpec } from "@lanyard/core/config";
import { type Claim, isLive } from "@lanyard/core/plan";
import { tryAll } from "../../async.ts";
import { ABSENT } from "../../converge/kind.ts";
import { markFor } from "../../converge/pass.ts";
import { unlessMissing } from "../../errors.ts";
import { DECLARED } from "../../state/jobs.ts";
import type { AccountIam } from "./account-iam.ts";
import { groupHolder, NO_PERMISSIONS, permissionsIn, syncHolder } from "./holders.ts";
import { declaredKind, missingFrom } from "./kind.ts";
import { deniesIn } from "./permission-changes.ts";

export function groupKind(accountIam: AccountIam) {
  const { iam, pass } = accountIam;

  const update = (before: GroupSpec, after: GroupSpec) => {
    const GroupName = after.name;
    for (const user of [...missingFrom(before.users, after.users), ...missingFrom(after.users, before.users)]) {
      accountIam.touch("user", user);
    }
    return tryAll([
      ...missingFrom(before.users, after.users).map(
        (UserName) => () => unlessMissing(iam.send(new RemoveUserFromGroupCommand({ GroupName, UserName }))),
      ),
      () => syncHolder(groupHolder(iam, GroupName), before, after, undefined, deniesIn(accountIam)),
      ...missingFrom(after.users, before.users).map(
        (UserName) => () => iam.send(new AddUserToGroupCommand({ GroupName, UserName })),
      ),
    ]);
  };

  const kind = declaredKind<GroupSpec>(accountIam, {
    name: "group",
    noun: "group",

    async read(key, { claim }) {
      const group = accountIam.groups.get(key);
      if (!group) return ABSENT;
      const { GroupName = key, Path = "/", GroupId } = group;
      const members = [...accountIam.users.values()].filter(({ GroupList }) => GroupList?.includes(GroupName));
      const spec = {
        name: GroupName,
        path: Path,
        ...permissionsIn(group.AttachedManagedPolicies, group.GroupPolicyList),
        users: members.map(({ UserName = "" }) => UserName).sort(),
      };
      const noted = (await accountIam.creations.read("group", key))?.id;
      // A crash between making a group and noting its id leaves an empty one, at the claimed path.
      const isBare = spec.users.length + spec.policies.length + Object.keys(spec.inlinePolicies).length === 0;
      const justMade = noted !== GroupId && isBare && claim && isLive(claim) && claim.spec.path === Path;
      if (justMade) await accountIam.creations.save("group", key, { id: GroupId });
      return { state: "present", spec, mark: justMade || noted === GroupId ? markFor(pass, "group", key) : undefined };
    },

    async create(spec) {
      const { Group } = await iam.send(new CreateGroupCommand({ GroupName: spec.name, Path: spec.path }));
      return { made: { id: Group?.GroupId }, spec: { ...spec, ...NO_PERMISSIONS, users: [] } };
    },

    async update(before, after, mark) {
      const key = after.name.toLowerCase();
      if (mark) await accountIam.creations.save("group", key, { id: accountIam.groups.get(key)?.GroupId });
      await update(before, after);
    },

    async remove(spec) {
      await update(spec, { ...spec, ...NO_PERMISSIONS, users: [] });
      await iam.send(new DeleteGroupCommand({ GroupName: spec.name }));
    },

    unmark: async () => {},
  });

  /** A group has no tags. One with a declared name, at the declared path, is taken to be the one that was made. */
  async function recoverUnmarked() {
    const { groups = [], path } = pass.runtime.config.iam ?? {};
    const claims: Claim[] = [];
    for (const key of groups.map(({ name }) => name.toLowerCase())) {
      const found = await kind.read(key, {});
      if (found.state !== "present" || found.mark || found.spec.path !== path) continue;
      const claim = { kind: kind.name, key, job: DECLARED, grants: [], spec: found.spec, applied: found.spec };
      await pass.records.saveClaim(claim);
      await accountIam.creations.save(kind.name, key, { id: accountIam.groups.get(key)?.GroupId });
      claims.push(claim);
    }
    return claims;
  }
  return { ...kind, recoverUnmarked };
}
