import type { Server } from "node:http";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { AwsError, arnIn, type Call, type Service } from "./service.ts";

const dynalite: (options: object) => Server = createRequire(import.meta.url)("dynalite");

const ACTIONS = [
  ...["CreateTable", "DeleteTable", "DescribeTable", "DescribeTimeToLive", "ListTables", "Query", "Scan"],
  ...["GetItem", "PutItem", "UpdateItem", "DeleteItem", "BatchGetItem", "BatchWriteItem"],
];

// The sandbox has checked the caller already. Dynalite wants only to see that a request is signed.
const HEADERS = {
  authorization: "AWS4-HMAC-SHA256 Credential=x, SignedHeaders=x, Signature=x",
  "x-amz-date": "20260101T000000Z",
  "content-type": "application/x-amz-json-1.0",
};

type Attributes = Record<string, { S?: string }>;

interface KeyedInput {
  Key?: Attributes;
  Item?: Attributes;
  KeyConditionExpression?: string;
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Attributes;
}

/** The partition that a call names, which IAM knows as `dynamodb:LeadingKeys`. */
function leadingKeyOf(input: KeyedInput, partitionKey = ""): string | undefined {
  const { Key, Item, KeyConditionExpression = "", ExpressionAttributeNames: names, ExpressionAttributeValues } = input;
  const [, , placeholder = ""] =
    [...KeyConditionExpression.matchAll(/([#\w]+) *= *(:\w+)/g)].find(
      ([, name = ""]) => (names?.[name] ?? name) === partitionKey,
    ) ?? [];
  return ((Key ?? Item)?.[partitionKey] ?? ExpressionAttributeValues?.[placeholder])?.S;
}

/** Dynalite, called in this process: it never listens on a port of its own. */
export function dynamoService(): Service {
  const server = dynalite({ createTableMs: 0, deleteTableMs: 0, updateTableMs: 0 });

  const partitionKeys = new Map<unknown, string | undefined>();

  const forward = (input: object, { action }: Call) =>
    new Promise((resolve, reject) => {
      const headers = { ...HEADERS, "x-amz-target": `DynamoDB_20120810.${action}` };
      const request = Object.assign(Readable.from([Buffer.from(JSON.stringify(input))]), {
        method: "POST",
        url: "/",
        headers,
      });
      const response = {
        statusCode: 200,
        setHeader() {},
        end(body: string) {
          const answer = JSON.parse(body);
          if (response.statusCode === 200) resolve(answer);
          else
            reject(
              new AwsError(answer.__type.replace(/.*#/, ""), answer.message ?? answer.Message, response.statusCode),
            );
        },
      };
      server.emit("request", request, response);
    });

  return {
    protocol: "json",
    operations: {
      ...Object.fromEntries(ACTIONS.map((action) => [action, forward])),
      CreateTable(input: { TableName: string; KeySchema?: { AttributeName: string }[] }, call: Call) {
        partitionKeys.set(input.TableName, input.KeySchema?.[0]?.AttributeName);
        return forward(input, call);
      },
    },
    permissions(call) {
      const { TableName, IndexName, RequestItems = {} } = call.input;
      const tables = TableName
        ? [`${TableName}${IndexName ? `/index/${IndexName}` : ""}`]
        : Object.keys(RequestItems as object);
      return tables.map((table) => ({
        action: `dynamodb:${call.action}`,
        resource: arnIn(call, "dynamodb", `table/${table}`),
        context: { "dynamodb:LeadingKeys": leadingKeyOf(call.input, partitionKeys.get(table.split("/")[0])) },
      }));
    },
  };
}
