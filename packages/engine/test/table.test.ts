import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { aWorld } from "../../../test/support/world.ts";
import { Table } from "../src/state/table.ts";

test("what a batch leaves unprocessed is sent again, after a pause", async () => {
  const { sandbox } = await aWorld({}, { deployed: false });
  const table = new Table(new DynamoDBClient(sandbox.clientConfig()), "lanyard-production");
  // It throttles until a timer fires, so a caller that does not pause is turned away again and again.
  const throttled = new Map();
  sandbox.intercept(async ({ action, input: { RequestItems } }, proceed) => {
    if (!throttled.has(action)) setTimeout(() => throttled.set(action, false), 40);
    if (throttled.get(action) === false) return proceed();
    throttled.set(action, true);
    return { UnprocessedItems: RequestItems, UnprocessedKeys: RequestItems };
  });
  const start = sandbox.calls.length;
  const item = { pk: "a", sk: "b", data: 1 };
  await table.append([item]);
  expect(await table.getMany([item])).toEqual([item]);
  expect(sandbox.calls.length - start).toBe(4);
});
