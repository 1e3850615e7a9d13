import { EC2Client } from "@aws-sdk/client-ec2";
import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  DeleteInstanceProfileCommand,
  GetInstanceProfileCommand,
  RemoveRoleFromInstanceProfileCommand,
  TagInstanceProfileCommand,
  UntagInstanceProfileCommand,
} from "@aws-sdk/client-iam";
import { pending } from "@lanyard/core";
import type { ProfileSpec } from "@lanyard/core/config";
import { MARK_KEY } from "@lanyard/core/plan";
import { regionsIn } from "../../accounts.ts";
import { markTag, tagList } from "../../aws/iam.ts";
import { listInstances } from "../../aws/nodes.ts";
import { ABSENT } from "../../converge/kind.ts";
import type { Pass } from "../../converge/pass.ts";
import { Blocked } from "../../errors.ts";
import { accountOfScope } from "../../scopes.ts";
import { type AccountIam, nameInArn } from "./account-iam.ts";
import { declaredKind } from "./kind.ts";

/** IAM lets a profile or its role go while instances use it, and they lose their credentials. */
export async function refuseIfRunning(
  { aws, runtime, scope }: Pass,
  profileArns: string[],
  poolRegion = runtime.region,
) {
  if (profileArns.length === 0) return;
  const account = accountOfScope(scope);
  const filter = { Name: "iam-instance-profile.arn", Values: profileArns };
  for (const region of new Set([poolRegion, ...regionsIn(runtime, account)])) {
    const [instance] = await listInstances(aws.client(EC2Client, account, region), filter);
    if (!instance) continue;
    const profile = nameInArn(instance.IamInstanceProfile?.Arn);
    const message = `The instance ${instance.InstanceId} in ${region} still has the instance profile ${profile}.`;
    throw new Blocked(pending("StillInUse", message));
  }
}

export function profileKind(accountIam: AccountIam) {
  const { iam, pass } = accountIam;
  const { region: home } = pass.runtime;
  const found = async (key: string) => (await accountIam.profiles()).get(key.toLowerCase());

  async function holdRole({ name: InstanceProfileName, role: before }: ProfileSpec, after: string | undefined) {
    if (before === after) return;
    if (before) await iam.send(new RemoveRoleFromInstanceProfileCommand({ InstanceProfileName, RoleName: before }));
    if (after) await iam.send(new AddRoleToInstanceProfileCommand({ InstanceProfileName, RoleName: after }));
  }

  return declaredKind<ProfileSpec>(accountIam, {
    name: "profile",
    noun: "instance profile",
    keys: async () =>
      [...(await accountIam.profiles())].flatMap(([key, { Path }]) => (accountIam.isUnderPath(Path) ? key : [])),

    async read(key, { desired, claim }) {
      const profile = await found(key);
      if (!profile) return ABSENT;
      const { InstanceProfileName = key, Path = "/", Roles, InstanceProfileId } = profile;
      const get = async () => (await iam.send(new GetInstanceProfileCommand({ InstanceProfileName }))).InstanceProfile;
      const { mark } = await accountIam.unlisted("profile", key, InstanceProfileId, get);
      const region = (desired ?? claim?.spec)?.region ?? home;
      const spec = { name: InstanceProfileName, path: Path, role: Roles?.[0]?.RoleName, region };
      return { state: "present", spec, mark };
    },

    async create(spec, mark) {
      const input = { InstanceProfileName: spec.name, Path: spec.path, Tags: tagList(markTag(mark)) };
      const { InstanceProfile } = await iam.send(new CreateInstanceProfileCommand(input));
      return { made: { id: InstanceProfile?.InstanceProfileId }, spec: { ...spec, role: undefined } };
    },

    async update(before, { name, role }, mark) {
      if (mark)
        await iam.send(new TagInstanceProfileCommand({ InstanceProfileName: name, Tags: tagList(markTag(mark)) }));
      await holdRole(before, role);
    },

    async remove(spec) {
      await refuseIfRunning(pass, [(await found(spec.name))?.Arn ?? spec.name], spec.region);
      await holdRole(spec, undefined);
      await iam.send(new DeleteInstanceProfileCommand({ InstanceProfileName: spec.name }));
    },

    unmark: async (key) =>
      iam.send(
        new UntagInstanceProfileCommand({
          InstanceProfileName: (await found(key))?.InstanceProfileName,
          TagKeys: [MARK_KEY],
        }),
      ),
  });
}
