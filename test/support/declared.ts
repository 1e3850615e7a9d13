/** Pieces of `iam` sections, and ways to see what became of them. */

import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { HOME } from "./accounts.ts";
import { allowing } from "./iam.ts";
import { aWorld } from "./world.ts";

export const READ_ONLY = "arn:aws:iam::aws:policy/ReadOnlyAccess";
export const policyArn = (name, path = "/lanyard/") => `arn:aws:iam::${HOME}:policy${path}${name}`;

export const reading = (bucket) => allowing({ Action: ["s3:GetObject"], Resource: [`arn:aws:s3:::${bucket}/*`] });
export const trusting = (service) =>
  allowing({ Principal: { Service: [`${service}.amazonaws.com`] }, Action: ["sts:AssumeRole"] });

export const enforcing = (iam, rest = {}) => ({ iam: { mode: "enforce", ...iam }, ...rest });

export const declaring = (iam, rest = {}) => aWorld(enforcing(iam, rest));

const decoded = (document) => JSON.parse(decodeURIComponent(document));
const arnsOf = (attached = []) => attached.map(({ PolicyArn }) => PolicyArn).sort();
const inlineOf = (list = []) => Object.fromEntries(list.map((one) => [one.PolicyName, decoded(one.PolicyDocument)]));
const tagsOf = (tags = []) =>
  Object.fromEntries(tags.filter(({ Key }) => Key !== "lanyard/owner").map(({ Key, Value }) => [Key, Value]));

/** All that IAM holds, by kind and name, but for Lanyard's own role and marks. It shares no code with the engine. */
export async function iamContents(iam) {
  const details = await iam.getAccountAuthorizationDetails({
    Filter: ["Role", "User", "Group", "LocalManagedPolicy"],
    MaxItems: 1000,
  });
  const { Roles } = await iam.listRoles({ MaxItems: 1000 });
  const { InstanceProfiles } = await iam.listInstanceProfiles({});
  const named = (items, noun, view) =>
    Object.fromEntries(
      (items ?? [])
        .filter((one) => one[`${noun}Name`] !== "lanyard")
        .map((one) => [one[`${noun}Name`], { id: one[`${noun}Id`], path: one.Path, ...view(one) }]),
    );
  // moto lists a policy without its name.
  const policies = details.Policies?.map((one) => ({ ...one, PolicyName: one.Arn.split("/").at(-1) }));
  const holding = (one, noun) => ({
    policies: arnsOf(one.AttachedManagedPolicies),
    inline: inlineOf(one[`${noun}PolicyList`]),
    boundary: one.PermissionsBoundary?.PermissionsBoundaryArn,
    tags: tagsOf(one.Tags),
  });
  return {
    policies: named(policies, "Policy", ({ PolicyVersionList }) => ({
      versions: PolicyVersionList.map(({ VersionId }) => VersionId).sort(),
      document: decoded(PolicyVersionList.find((version) => version.IsDefaultVersion).Document),
    })),
    roles: named(details.RoleDetailList, "Role", (role) => {
      const { Description, MaxSessionDuration } = Roles.find(({ RoleName }) => RoleName === role.RoleName);
      const trust = decoded(role.AssumeRolePolicyDocument);
      return { ...holding(role, "Role"), trust, description: Description || undefined, session: MaxSessionDuration };
    }),
    users: named(details.UserDetailList, "User", (user) => ({
      ...holding(user, "User"),
      groups: user.GroupList?.toSorted() ?? [],
    })),
    groups: named(details.GroupDetailList, "Group", (group) => holding(group, "Group")),
    profiles: named(InstanceProfiles, "InstanceProfile", ({ Roles }) => ({ role: Roles[0]?.RoleName })),
  };
}

/** Each resource as `<kind>/<name>`, sorted. */
export const namesIn = async (iam) =>
  Object.entries(await iamContents(iam))
    .flatMap(([kind, items]) => Object.keys(items).map((name) => `${kind}/${name}`))
    .sort();

export const secretsOf = (world) => new SecretsManager(world.sandbox.clientConfig());

/** What Secrets Manager holds for `<user>/accesskey` or `<user>/login`. */
export const storedIn = async (secrets, name) =>
  JSON.parse((await secrets.getSecretValue({ SecretId: `lanyard/production/${name}` })).SecretString);

export const keysIn = async (iam, UserName) =>
  (await iam.listAccessKeys({ UserName })).AccessKeyMetadata.map(({ AccessKeyId }) => AccessKeyId);
