/** The table is a module of its own, so that it can outlive the rest. */

import { tableName } from "../names.ts";
import { PLACEHOLDERS } from "../placeholders.ts";
import { TABLE } from "../table.ts";
import { output, STAGE, TAGS, TAGS_LOCAL, tags, VERSIONS, variable } from "./common.ts";
import { block, expression, nested, resource, writeBlocks } from "./hcl.ts";

function tableBlock(): string {
  const { fields, primaryIndex, localIndexes, globalIndexes, ttl } = TABLE;
  return resource("aws_dynamodb_table", "this", {
    name: tableName(PLACEHOLDERS.stage),
    billing_mode: "PAY_PER_REQUEST",
    hash_key: primaryIndex.hashKey,
    range_key: primaryIndex.rangeKey,
    deletion_protection_enabled: expression("var.deletion_protection"),
    tags,
    attribute: Object.entries(fields).map(([name, type]) => nested({ name, type: type === "number" ? "N" : "S" })),
    local_secondary_index: Object.entries(localIndexes).map(([name, { rangeKey }]) =>
      nested({ name, range_key: rangeKey, projection_type: "ALL" }),
    ),
    global_secondary_index: Object.entries(globalIndexes).map(([name, { hashKey, rangeKey }]) =>
      nested({
        name,
        projection_type: "ALL",
        key_schema: [
          nested({ attribute_name: hashKey, key_type: "HASH" }),
          nested({ attribute_name: rangeKey, key_type: "RANGE" }),
        ],
      }),
    ),
    point_in_time_recovery: nested({ enabled: true }),
    ttl: nested({ attribute_name: ttl, enabled: true }),
  });
}

export function tableModule(): Record<string, string> {
  const file = (...blocks: string[]) => writeBlocks(blocks, { stage: "var.stage" });
  const protection = "Whether DynamoDB refuses to delete the table, which holds the claims and the history.";
  return {
    "versions.tf": file(VERSIONS),
    "variables.tf": file(
      STAGE,
      TAGS,
      variable("deletion_protection", protection, "bool", { default: true, nullable: false }),
    ),
    "main.tf": file(block("locals", TAGS_LOCAL), tableBlock()),
    "outputs.tf": file(
      // The id is the name, but is unknown until the table exists, so whatever looks the table up waits for it.
      output("name", "The table's name.", expression("aws_dynamodb_table.this.id")),
      output("arn", "The table's ARN.", expression("aws_dynamodb_table.this.arn")),
    ),
  };
}
