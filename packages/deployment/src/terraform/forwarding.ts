/** `placeRules` in HCL, since a module learns its account and region only when it is applied. */

import { iamRegion } from "@lanyard/core";
import type { Config } from "@lanyard/core/config";
import { TARGET_ID } from "../events.ts";
import type { Forwarding, ForwardingRule } from "../forwarding.ts";
import { PLACEHOLDERS } from "../placeholders.ts";
import { condition, tags } from "./common.ts";
import { block, call, commented, expression, reference, resource } from "./hcl.ts";
import { roleBlocks } from "./iam.ts";

const PARTITIONS = ["aws", "aws-cn", "aws-us-gov"];

function watchedRegions({ regions = [PLACEHOLDERS.region], accounts }: Config) {
  const own = accounts.flatMap(({ id, regions }) => (regions ? [[id, regions]] : []));
  return own.length > 0 ? call("lookup", Object.fromEntries(own), expression("local.account_id"), regions) : regions;
}

function ruleBlocks({ id, name, pattern, global }: ForwardingRule, bus: string): string[] {
  return [
    resource("aws_cloudwatch_event_rule", id, {
      for_each: expression(global ? "local.iam_forwarded_from" : "local.eks_forwarded_from"),
      region: expression("each.key"),
      name,
      tags,
      event_pattern: call("jsonencode", pattern),
    }),
    resource("aws_cloudwatch_event_target", id, {
      for_each: reference("aws_cloudwatch_event_rule", id),
      region: expression("each.key"),
      rule: expression("each.value.name"),
      target_id: TARGET_ID,
      arn: bus,
      role_arn: expression("aws_iam_role.forward[0].arn"),
      depends_on: [expression("aws_iam_role_policy.forward")],
    }),
  ];
}

/** `lanyardRegion` is an expression. In Lanyard's own account nothing is forwarded from there. */
export function forwardingBlocks(
  { bus, role, rules }: Forwarding,
  config: Config,
  { lanyardRegion, atHome }: { lanyardRegion: string; atHome: boolean },
): string[] {
  const others = `setsubtract(local.regions, [${lanyardRegion}])`;
  const skipped = atHome ? `setunion(local.unreachable, [${lanyardRegion}])` : "local.unreachable";
  const iamRegions = Object.fromEntries(PARTITIONS.map((partition) => [partition, iamRegion(partition)]));
  return [
    block("locals", { iam_regions: iamRegions, watched_regions: watchedRegions(config) }),
    commented(
      "IAM's events appear in one region of a partition, and EKS's in each cluster's own. China forwards between none.",
      block("locals", {
        iam_region: expression("local.iam_regions[local.partition]"),
        regions: expression("setunion(local.watched_regions, [local.iam_region])"),
        unreachable: expression(`local.partition == "aws-cn" ? ${others} : toset([])`),
        skipped: expression(skipped),
        iam_forwarded_from: expression("setsubtract([local.iam_region], local.skipped)"),
        eks_forwarded_from: expression("setsubtract(local.watched_regions, local.skipped)"),
      }),
    ),
    block('check "forwarding"', {
      assert: condition(
        "length(local.unreachable) == 0",
        expression(
          `"Events cannot be forwarded to \${${lanyardRegion}}, so changes in \${join(" and ", local.unreachable)} wait for the sweep."`,
        ),
      ),
    }),
    ...roleBlocks(role, expression("length(setsubtract(local.regions, local.skipped)) > 0 ? 1 : 0")),
    ...rules.flatMap((rule) => ruleBlocks(rule, bus)),
  ];
}
