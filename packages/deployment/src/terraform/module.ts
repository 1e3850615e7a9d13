/** A deployment as a Terraform module, with its functions built in. The same input gives the same bytes. */

import type { Config } from "@lanyard/core/config";
import { zipSync } from "fflate";
import { type Deployment, describeDeployment } from "../deployment.ts";
import { FUNCTION_FILES } from "../functions.ts";
import type { FunctionName } from "../names.ts";
import { anyTarget } from "../placeholders.ts";
import { notLanyardsTable, TABLE, TABLE_INDEXES } from "../table.ts";
import { accountModule } from "./account-module.ts";
import { checkBlocks } from "./checks.ts";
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
import { eventBlocks } from "./events.ts";
import { forwardingBlocks } from "./forwarding.ts";
import { archivePath, lambdaBlocks } from "./functions.ts";
import { type Bindings, block, expression, nested, reference, writeBlocks } from "./hcl.ts";
import { iamBlocks } from "./iam.ts";
import { monitoringBlocks } from "./monitoring.ts";
import { queueBlocks } from "./queues.ts";
import { MODULE_README } from "./readme.ts";
import { tableModule } from "./table-module.ts";

export interface ModuleSource {
  config: Config;
  /** The file as it is on disk, and the way to it from the module's folder, with forward slashes. */
  file: { bytes: Buffer; path: string };
  codeOf(name: FunctionName): Uint8Array;
}

const BINDINGS = {
  stage: "var.stage",
  partition: "local.partition",
  account: "local.account_id",
  region: "local.region",
} satisfies Bindings;

const VARIABLES = [
  STAGE,
  TAGS,
  variable(
    "existing_table",
    'A table to use in place of making one: the module in ./table, or { name = "lanyard-<stage>" }.',
    "object({ name = string })",
    { default: null },
  ),
  variable(
    "config_file",
    "The lanyard.yaml that this module must have been exported from. Default: where it was at the export.",
    "string",
    { default: null },
  ),
  PERMISSIONS_BOUNDARY,
];

function tableBlocks({ table }: Deployment): string[] {
  const { hashKey, rangeKey } = TABLE.primaryIndex;
  const indexes = "concat(tolist(self.local_secondary_index)[*].name, tolist(self.global_secondary_index)[*].name)";
  const wanted = TABLE_INDEXES.map((name) => `"${name}"`).join(", ");
  const keys = `self.hash_key == "${hashKey}" && self.range_key == "${rangeKey}"`;
  return [
    block('module "table"', {
      count: expression("var.existing_table == null ? 1 : 0"),
      source: "./table",
      stage: expression("var.stage"),
      tags: expression("var.tags"),
    }),
    block('data "aws_dynamodb_table" "existing"', {
      count: expression("var.existing_table == null ? 0 : 1"),
      name: expression("var.existing_table.name"),
      lifecycle: nested({
        precondition: condition(
          `var.existing_table.name == "${table}"`,
          `The functions and the lanyard command find the table by its name, which must be ${table}.`,
        ),
        postcondition: condition(
          `${keys} && length(setsubtract([${wanted}], ${indexes})) == 0`,
          notLanyardsTable(table),
        ),
      }),
    }),
  ];
}

const mainBlocks = (deployment: Deployment) => [
  ...CALLER,
  block('data "aws_region" "current"'),
  block("locals", {
    ...CALLER_LOCALS,
    region: expression("data.aws_region.current.region"),
    table_name: expression("one(concat(module.table[*].name, data.aws_dynamodb_table.existing[*].name))"),
    ...TAGS_LOCAL,
  }),
  ...tableBlocks(deployment),
];

function outputBlocks({ functions, alarms }: Deployment): string[] {
  const arnsOf = (type: string, resources: { id: string }[]) =>
    Object.fromEntries(resources.map(({ id }) => [id, reference(type, id, "arn")]));
  return [
    output("account_id", "The account that Lanyard runs in.", expression("local.account_id")),
    output("region", "The region that Lanyard runs in.", expression("local.region")),
    output("table_name", "The table of claims and history.", expression("local.table_name")),
    output("dashboard_name", "The CloudWatch dashboard.", expression("aws_cloudwatch_dashboard.this.dashboard_name")),
    output("function_arns", "By the function's short name.", arnsOf("aws_lambda_function", functions)),
    output(
      "role_arns",
      "Each function's role. Kubernetes is called as reconcile's.",
      arnsOf("aws_iam_role", functions),
    ),
    output("alarm_arns", "By the alarm's short name.", arnsOf("aws_cloudwatch_metric_alarm", alarms)),
  ];
}

/** A zip holds local time, so this is the same in every time zone. Lambda needs files that anyone may read. */
const ZIP_OPTIONS = { mtime: "2000-01-01T00:00", os: 3, attrs: 0o100644 * 0x10000 };

const inFolder = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

/** By each file's path in the module. Throws `UserError` for what is over one of AWS's limits. */
export function terraformModule({ config, file: source, codeOf }: ModuleSource): Record<string, string | Uint8Array> {
  const deployment = describeDeployment(anyTarget(config));
  const file = (blocks: string[]) => writeBlocks(blocks, BINDINGS);
  const archives = deployment.functions.map(({ id }) => [
    archivePath(id),
    zipSync({ [FUNCTION_FILES.code]: codeOf(id), [FUNCTION_FILES.config]: source.bytes }, ZIP_OPTIONS),
  ]);
  return {
    "README.md": MODULE_README,
    [FUNCTION_FILES.config]: source.bytes,
    "versions.tf": file([VERSIONS]),
    "variables.tf": file(VARIABLES),
    "main.tf": file(mainBlocks(deployment)),
    "checks.tf": file(checkBlocks(config, source)),
    "iam.tf": file(iamBlocks(deployment)),
    "queues.tf": file(queueBlocks(deployment)),
    "functions.tf": file(lambdaBlocks(deployment)),
    "events.tf": file(eventBlocks(deployment)),
    "forwarding.tf": file(
      forwardingBlocks(deployment.forwarding, config, { lanyardRegion: BINDINGS.region, atHome: true }),
    ),
    "monitoring.tf": file(monitoringBlocks(deployment)),
    "outputs.tf": file(outputBlocks(deployment)),
    ...Object.fromEntries(archives),
    ...inFolder("table", tableModule()),
    ...inFolder("account", accountModule(config)),
  };
}
