import type { CreateTableCommandInput, KeySchemaElement } from "@aws-sdk/client-dynamodb";
import { tableName } from "./names.ts";

/** The table's shape, as the stack declares it. */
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
