/** Commands write tags with the caller's own permissions. The functions do the rest. */

import { TagResourceCommand, UntagResourceCommand } from "@aws-sdk/client-eks";
import type { Tag } from "@aws-sdk/client-iam";
import { type Principal, shell, type Tags, UserError } from "@lanyard/core";
import { type Aws, type ClusterContext, roleHolder, tagList, tagsOf, userHolder, verdictOf } from "@lanyard/engine";

/** Changes to the tags of one principal or cluster. `undefined` removes one. */
export interface TagChanges {
  on: string;
  tags: Record<string, string | undefined>;
}

export const withChanges = (tags: Tags, changes: TagChanges["tags"]): Tags =>
  Object.fromEntries(
    Object.entries({ ...tags, ...changes }).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])),
  );

interface Taggable extends Pick<ReturnType<typeof roleHolder>, "tag" | "untag"> {
  arn: string;
  account: string;
  /** The same call for the `aws` command, up to its tags. */
  byHand(verb: "tag" | "untag"): string;
  asArgument(tags: Tags): unknown;
}

async function applyTags(holder: Taggable, tags: TagChanges["tags"]): Promise<TagChanges[]> {
  const set = withChanges({}, tags);
  const drop = Object.keys(tags).filter((key) => !tags[key]);
  const [drops, sets] = [drop.length > 0, Object.keys(set).length > 0];
  try {
    if (drops) await holder.untag(drop);
    if (sets) await holder.tag(tagList(set));
  } catch (error) {
    const { reason, message } = verdictOf(error);
    if (reason !== "AccessDenied") throw error;
    // In another account this is the usual case: Lanyard's role there may not write requests.
    const commands = [
      drops && holder.byHand("untag") + shell` --tag-keys ${JSON.stringify(drop)}`,
      sets && holder.byHand("tag") + shell` --tags ${JSON.stringify(holder.asArgument(set))}`,
    ];
    throw new UserError(
      `${message.replace(/\.$/, "")}. With credentials of account ${holder.account} that may change its tags, run: ${commands.filter(Boolean).join(" && ")}`,
    );
  }
  return drops || sets ? [{ on: holder.arn, tags }] : [];
}

export function retagPrincipal(aws: Aws, { type, account, name, arn }: Principal, changes: TagChanges["tags"]) {
  const { tag, untag } = (type === "role" ? roleHolder : userHolder)(aws.iam(account), name);
  const byHand = (verb: string) => shell`aws iam ${verb}-${type} --${type}-name=${name}`;
  return applyTags({ arn, account, tag, untag, byHand, asArgument: tagList }, changes);
}

/** With no principal, the cluster's own. */
export function retag(
  { pass, api: { eks }, cluster }: ClusterContext,
  principal: Principal | undefined,
  changes: TagChanges["tags"],
) {
  if (principal) return retagPrincipal(pass.aws, principal, changes);
  const { arn, account, region } = cluster;
  const holder: Taggable = {
    arn,
    account,
    tag: (tags: Tag[]) => eks.send(new TagResourceCommand({ resourceArn: arn, tags: tagsOf(tags) })),
    untag: (tagKeys: string[]) => eks.send(new UntagResourceCommand({ resourceArn: arn, tagKeys })),
    byHand: (verb) => shell`aws eks ${verb}-resource --region ${region} --resource-arn ${arn}`,
    asArgument: (tags) => tags,
  };
  return applyTags(holder, changes);
}
