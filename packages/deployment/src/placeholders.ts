/**
 * A template or a module is written before it is known where it will be applied, so it is described with these in
 * place of the values. A description must therefore never compare the target's account or region with the file's.
 */

import type { Config } from "@lanyard/core/config";
import { LONGEST_STAGE, type Target } from "./target.ts";

/** As long as the longest value, so that a policy that fits with it fits anywhere. No name in AWS has this filler. */
const placeholder = (name: string, length: number) => `\uE000${name}`.padEnd(length, "\uE000");

export const PLACEHOLDERS = {
  stage: placeholder("stage", LONGEST_STAGE),
  partition: placeholder("aws", "aws-us-gov".length),
  account: placeholder("account", 12),
  region: placeholder("region", 16),
  /** Any enrolled account. */
  member: placeholder("member", 12),
};

export function anyTarget(config: Config): Target {
  const { stage, partition, account, region } = PLACEHOLDERS;
  return { config, stage, partition, account, region };
}
