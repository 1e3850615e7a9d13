/** An enrolment as Terraform, for an account other than Lanyard's own. */

import type { Config } from "@lanyard/core/config";
import { describeEnrolment } from "../enrolment.ts";
import { anyTarget, PLACEHOLDERS } from "../placeholders.ts";
import {
  CALLER,
  CALLER_LOCALS,
  condition,
  output,
  PERMISSIONS_BOUNDARY,
  STAGE,
  TAGS,
  TAGS_LOCAL,
  VERSIONS,
  variable,
} from "./common.ts";
import { forwardingBlocks } from "./forwarding.ts";
import { type Bindings, block, call, expression, writeBlocks } from "./hcl.ts";
import { iamBlocks } from "./iam.ts";

const BINDINGS = {
  stage: "var.stage",
  partition: "local.partition",
  account: "var.lanyard_account_id",
  region: "var.lanyard_region",
  member: "local.account_id",
} satisfies Bindings;

const VARIABLES = [
  variable("lanyard_account_id", "The account that Lanyard runs in.", "string", {
    validation: condition(
      'can(regex("^[0-9]{12}$", var.lanyard_account_id))',
      "An account's id is 12 digits, in quotes.",
    ),
  }),
  variable("lanyard_region", "The region that Lanyard runs in.", "string"),
  variable(
    "operators",
    "ARNs of roles in Lanyard's account that may also assume this account's role, to run `lanyard plan` and the like.",
    "list(string)",
    { default: [], nullable: false },
  ),
  STAGE,
  TAGS,
  PERMISSIONS_BOUNDARY,
];

const OPERATORS = "var.operators";

/** Turns the list that ends with the operators into one that is joined with the variable. */
function withOperators(_key: string, value: unknown): unknown {
  if (!Array.isArray(value) || value.at(-1) !== OPERATORS) return value;
  return call("concat", value.slice(0, -1), expression(OPERATORS));
}

export function accountModule(config: Config): Record<string, string> {
  const { forwarding, ...iam } = describeEnrolment(anyTarget(config), PLACEHOLDERS.member, [OPERATORS]);
  const file = (...blocks: string[]) => writeBlocks(blocks, BINDINGS);
  return {
    "versions.tf": file(VERSIONS),
    "variables.tf": file(...VARIABLES),
    "main.tf": file(
      ...CALLER,
      block("locals", { ...CALLER_LOCALS, ...TAGS_LOCAL }),
      ...iamBlocks(JSON.parse(JSON.stringify(iam), withOperators)),
    ),
    "forwarding.tf": file(...forwardingBlocks(forwarding, config, { lanyardRegion: BINDINGS.region, atHome: false })),
    "outputs.tf": file(
      output("role_arn", "The role that Lanyard assumes here.", expression("aws_iam_role.account.arn")),
    ),
  };
}
