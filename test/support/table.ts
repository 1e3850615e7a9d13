import { SWEEP } from "@lanyard/engine/state/jobs";

/** Makes the account's sweep due now, whatever the schedule says. The next tick queues it. */
export const makeSweepDue = (world) =>
  world.dynamodb.updateItem({
    TableName: "lanyard-production",
    Key: { pk: { S: `arn:aws:iam::${world.account}:root` }, sk: { S: `job#${SWEEP}` } },
    UpdateExpression: "SET dueAt = :now",
    ExpressionAttributeValues: { ":now": { N: String(world.now) } },
  });

/** The calls of one tick and the whole sweep that it starts. */
export async function sweepNow(world) {
  await makeSweepDue(world);
  return world.callsDuring(async () => {
    await world.backend.tick();
    await world.drain();
  });
}
