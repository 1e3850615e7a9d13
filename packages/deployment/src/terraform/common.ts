/** What each of the modules begins with. */

import { DEFAULT_STAGE } from "../names.ts";
import { LONGEST_STAGE } from "../target.ts";
import { type Body, block, call, expression, nested } from "./hcl.ts";

export const VERSIONS = block("terraform", {
  required_version: ">= 1.6",
  // The version that it is tested with. From version 6 each resource takes a region.
  required_providers: nested({ aws: { source: "hashicorp/aws", version: ">= 6.46, < 7.0" } }),
});

export const variable = (name: string, description: string, type: string, more: Body = {}): string =>
  block(`variable "${name}"`, { description, type: expression(type), ...more });

export const output = (name: string, description: string, value: unknown): string =>
  block(`output "${name}"`, { description, value });

/** The body of a `validation`, `precondition`, `postcondition` or `assert`. */
export const condition = (source: string, error_message: unknown) =>
  nested({ condition: expression(source), error_message });

export const STAGE = variable(
  "stage",
  "Part of every name, and of the mark on everything that Lanyard makes. Keep it the same after the first apply.",
  "string",
  {
    default: DEFAULT_STAGE,
    nullable: false,
    validation: condition(
      `can(regex("^[A-Za-z0-9_-]{1,${LONGEST_STAGE}}$", var.stage))`,
      `The stage may have at most ${LONGEST_STAGE} letters, digits, hyphens and underscores.`,
    ),
  },
);

export const TAGS = variable("tags", "Added to every resource that takes tags.", "map(string)", {
  default: expression("{}"),
  nullable: false,
});

export const PERMISSIONS_BOUNDARY = variable(
  "permissions_boundary",
  "The ARN of a permissions boundary for the roles that this module makes.",
  "string",
  { default: null },
);

export const TAGS_LOCAL = {
  tags: call("merge", expression('{ Application = "lanyard", Stage = var.stage }'), expression("var.tags")),
};

export const tags = expression("local.tags");

export const CALLER = [block('data "aws_caller_identity" "current"'), block('data "aws_partition" "current"')];

export const CALLER_LOCALS = {
  account_id: expression("data.aws_caller_identity.current.account_id"),
  partition: expression("data.aws_partition.current.partition"),
};
