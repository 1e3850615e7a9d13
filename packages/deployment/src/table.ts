import type { CreateTableCommandInput, KeySchemaElement } from "@aws-sdk/client-dynamodb";
import { UserError } from "@lanyard/core";
import { tableName } from "./names.ts";

/** The table's shape, in the words of SST. */
export const TABLE = {
  fields: { pk: "string", sk: "string", subject: "string", agenda: "string", dueAt: "number" },
  primaryIndex: { hashKey: "pk", rangeKey: "sk" },
  localIndexes: { subject: { rangeKey: "subject" } },
  globalIndexes: { due: { hashKey: "agenda", rangeKey: "dueAt" } },
  ttl: "ttl",
} as const;

const keySchema = (hashKey: string, rangeKey: string): KeySchemaElement[] => [
  { AttributeName: hashKey, KeyType: "HASH" },
  { AttributeName: rangeKey, KeyType: "RANGE" },
];

export function tableDefinition(stage: string): CreateTableCommandInput {
  const { fields, primaryIndex, localIndexes, globalIndexes } = TABLE;
  const Projection = { ProjectionType: "ALL" } as const;
  return {
    TableName: tableName(stage),
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: Object.entries(fields).map(([AttributeName, type]) => ({
      AttributeName,
      AttributeType: type === "number" ? "N" : "S",
    })),
    KeySchema: keySchema(primaryIndex.hashKey, primaryIndex.rangeKey),
    LocalSecondaryIndexes: Object.entries(localIndexes).map(([IndexName, { rangeKey }]) => ({
      IndexName,
      KeySchema: keySchema(primaryIndex.hashKey, rangeKey),
      Projection,
    })),
    GlobalSecondaryIndexes: Object.entries(globalIndexes).map(([IndexName, { hashKey, rangeKey }]) => ({
      IndexName,
      KeySchema: keySchema(hashKey, rangeKey),
      Projection,
    })),
  };
}

/** The keys and indexes of a table that exists, as AWS's provider reports them. */
interface ExistingTable {
  name: string;
  hashKey: string;
  rangeKey?: string;
  localSecondaryIndexes: { name: string }[];
  globalSecondaryIndexes: { name: string }[];
}

export const TABLE_INDEXES = [...Object.keys(TABLE.localIndexes), ...Object.keys(TABLE.globalIndexes)];

export const notLanyardsTable = (name: string): string =>
  `The table ${name} exists, and is not Lanyard's, which has the keys ${Object.values(TABLE.primaryIndex).join(" and ")} ` +
  `and the indexes ${TABLE_INDEXES.join(" and ")}. Use another stage.`;

export function checkExistingTable(table: ExistingTable): void {
  const { hashKey, rangeKey } = TABLE.primaryIndex;
  const indexes = [...table.localSecondaryIndexes, ...table.globalSecondaryIndexes].map(({ name }) => name);
  const fits = table.hashKey === hashKey && table.rangeKey === rangeKey;
  if (!fits || TABLE_INDEXES.some((name) => !indexes.includes(name))) throw new UserError(notLanyardsTable(table.name));
}
