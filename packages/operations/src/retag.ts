/** Commands write tags with the caller's own permissions. The functions do the rest. */

import { TagResourceCommand, UntagResourceCommand } from "@aws-sdk/client-eks";
import type { Tag } from "@aws-sdk/client-iam";
import { type Principal, principalKeyOf, shell, type Tags, UserError } from "@lanyard/core";
import {
  type ClusterContext,
  describeCluster,
  type Runtime,
  readPrincipal,
  roleHolder,
  tagList,
  tagsOf,
  userHolder,
  verdictOf,
} from "@lanyard/engine";

/** Changes to the tags of one principal or cluster. `undefined` removes one. */
export interface TagChanges {
  on: string;
  tags: Record<string, string | undefined>;
}

/** What to change, given the tags as they are. Once they are as wanted, it changes nothing more. */
export type TagEdit = (tags: Tags) => TagChanges["tags"];

export const withChanges = (tags: Tags, changes: TagChanges["tags"]): Tags =>
  Object.fromEntries(
    Object.entries({ ...tags, ...changes }).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])),
  );

export interface Taggable extends Pick<ReturnType<typeof roleHolder>, "tag" | "untag"> {
  arn: string;
  account: string;
  read(): Promise<Tags>;
  /** The same call for the `aws` command, up to its tags. */
  byHand(verb: "tag" | "untag"): string;
  asArgument(tags: Tags): unknown;
}

export async function applyTags(holder: Taggable, tags: TagChanges["tags"]): Promise<TagChanges[]> {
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

export function taggablePrincipal(runtime: Runtime, principal: Principal): Taggable {
  const { type, account, name, arn } = principal;
  const { tag, untag } = (type === "role" ? roleHolder : userHolder)(runtime.aws.iam(account), name);
  const byHand = (verb: string) => shell`aws iam ${verb}-${type} --${type}-name=${name}`;
  async function read() {
    const found = await readPrincipal(runtime, principalKeyOf(principal));
    return typeof found === "object" ? found.tags : {};
  }
  return { arn, account, read, tag, untag, byHand, asArgument: tagList };
}

export function taggableCluster({ pass, api: { eks }, cluster: { arn, account, region } }: ClusterContext): Taggable {
  return {
    arn,
    account,
    read: async () => (await describeCluster(pass.aws, arn))?.tags ?? {},
    tag: (tags: Tag[]) => eks.send(new TagResourceCommand({ resourceArn: arn, tags: tagsOf(tags) })),
    untag: (tagKeys: string[]) => eks.send(new UntagResourceCommand({ resourceArn: arn, tagKeys })),
    byHand: (verb) => shell`aws eks ${verb}-resource --region ${region} --resource-arn ${arn}`,
    asArgument: (tags) => tags,
  };
}

/** Writes only if the tags in question are still as `principal` has them, since `changes` were worked out from those. */
export async function retag({ pass }: ClusterContext, principal: Principal, changes: TagChanges["tags"]) {
  const holder = taggablePrincipal(pass.runtime, principal);
  const current = await holder.read();
  if (Object.keys(changes).some((key) => current[key] !== principal.tags[key]))
    throw new UserError(`IAM shows other tags on ${principal.arn} than it did just now. Run this again.`);
  return applyTags(holder, changes);
}
