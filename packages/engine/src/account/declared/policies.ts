import {
  CreatePolicyCommand,
  CreatePolicyVersionCommand,
  DeletePolicyCommand,
  DeletePolicyVersionCommand,
  GetPolicyCommand,
  paginateListEntitiesForPolicy,
  TagPolicyCommand,
  UntagPolicyCommand,
} from "@aws-sdk/client-iam";
import { pending } from "@lanyard/core";
import { immovable, type PolicySpec } from "@lanyard/core/config";
import { decodePolicy, samePolicy } from "@lanyard/core/documents";
import { MARK_KEY } from "@lanyard/core/plan";
import { fromPages } from "../../async.ts";
import { markTag, tagList } from "../../aws/iam.ts";
import { ABSENT } from "../../converge/kind.ts";
import { Blocked } from "../../errors.ts";
import { type AccountIam, nameInArn } from "./account-iam.ts";
import { declaredKind, someOf } from "./kind.ts";

const VERSION_LIMIT = 5;

export function policyKind(accountIam: AccountIam) {
  const { iam } = accountIam;
  const found = (name: string) => accountIam.policies.get(name.toLowerCase());
  /** Oldest first. */
  const spareVersions = (name: string) =>
    (found(name)?.PolicyVersionList ?? [])
      .flatMap(({ IsDefaultVersion, VersionId = "" }) => (IsDefaultVersion ? [] : VersionId))
      .sort((a, b) => Number(a.slice(1)) - Number(b.slice(1)));
  const deleteVersion = (name: string, VersionId?: string) =>
    iam.send(new DeletePolicyVersionCommand({ PolicyArn: found(name)?.Arn, VersionId }));

  return declaredKind<PolicySpec>(accountIam, {
    name: "policy",
    noun: "policy",
    keys: async () => [...accountIam.policies].flatMap(([key, { Path }]) => (accountIam.isUnderPath(Path) ? key : [])),
    immovable: (observed, desired) =>
      immovable(observed, desired) ??
      (observed.description === desired.description ? undefined : "IAM cannot change a policy's description in place."),

    async read(key) {
      const policy = found(key);
      if (!policy) return ABSENT;
      const { Path = "/", PolicyId, Arn: PolicyArn, PolicyVersionList = [] } = policy;
      const document = decodePolicy(PolicyVersionList.find((version) => version.IsDefaultVersion)?.Document ?? "");
      const get = async () => (await iam.send(new GetPolicyCommand({ PolicyArn }))).Policy;
      const { mark, description = "" } = await accountIam.unlisted("policy", key, PolicyId, get);
      return { state: "present", spec: { name: nameInArn(PolicyArn), path: Path, description, document }, mark };
    },

    async create(spec, mark) {
      const { Policy } = await iam.send(
        new CreatePolicyCommand({
          PolicyName: spec.name,
          Path: spec.path,
          Description: spec.description || undefined,
          PolicyDocument: JSON.stringify(spec.document),
          Tags: tagList(markTag(mark)),
        }),
      );
      return { made: { id: Policy?.PolicyId, description: spec.description }, spec };
    },

    async update(before, { name, document }, mark) {
      const PolicyArn = found(name)?.Arn;
      if (mark) await iam.send(new TagPolicyCommand({ PolicyArn, Tags: tagList(markTag(mark)) }));
      if (samePolicy(before.document, document)) return;
      const spare = spareVersions(name);
      if (spare.length >= VERSION_LIMIT - 1) await deleteVersion(name, spare[0]);
      await iam.send(
        new CreatePolicyVersionCommand({ PolicyArn, PolicyDocument: JSON.stringify(document), SetAsDefault: true }),
      );
    },

    async remove({ name }) {
      const PolicyArn = found(name)?.Arn;
      // Declared holders have let go of it by now, so these uses are not Lanyard's to end.
      const holders = await fromPages(paginateListEntitiesForPolicy({ client: iam }, { PolicyArn }), (page) => [
        ...(page.PolicyRoles ?? []).map(({ RoleName }) => `role/${RoleName}`),
        ...(page.PolicyUsers ?? []).map(({ UserName }) => `user/${UserName}`),
        ...(page.PolicyGroups ?? []).map(({ GroupName }) => `group/${GroupName}`),
      ]);
      if (holders.length > 0)
        throw new Blocked(pending("StillInUse", `It is still attached to, or the boundary of, ${someOf(holders)}.`));
      for (const version of spareVersions(name)) await deleteVersion(name, version);
      await iam.send(new DeletePolicyCommand({ PolicyArn }));
    },

    unmark: (key) => iam.send(new UntagPolicyCommand({ PolicyArn: found(key)?.Arn, TagKeys: [MARK_KEY] })),
  });
}
