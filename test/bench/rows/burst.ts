/** Route and reconcile run side by side here, as on AWS, so passes begin while events are still being routed. */

import { atMost, fact, format, timed } from "../../support/bench/figures.ts";
import { onLambda } from "../../support/bench/lambda.ts";
import { awsAuthWrites, sharingRateLimits } from "../../support/calls.ts";
import { range, seedRole } from "../../support/large-fleet.ts";
import { World } from "../../support/world.ts";

async function burstOf(events, principals) {
  const world = await World.start();
  await world.createCluster("legacy", { mode: "CONFIG_MAP" });
  const roles = range(principals).map((index) => `role-${index}`);
  for (const role of roles) {
    seedRole(world, role);
    for (const _ of range(events / principals)) await world.tagRole(role, { "lanyard/access/legacy": "view" });
  }
  let duration;
  const calls = await world.callsDuring(() => onLambda(world, async ({ idle }) => (duration = await timed(idle))));
  const rows = new Set(world.awsAuth("legacy").mapRoles.match(/role\/role-\d+/g));
  if (rows.size !== principals || world.levelOf("legacy", roles.at(-1)) !== "view")
    throw new Error(`Only ${rows.size} of ${principals} roles were granted.`);
  world.close();

  const label = `${format(events)} events, ${format(principals)} roles`;
  return [
    // Route and reconcile each read a role once. A read for each event would make it 11, with ten events a role.
    atMost(`${label}: IAM, EKS and Kubernetes calls for each role`, sharingRateLimits(calls).length / principals, 3),
    atMost(`${label}: aws-auth writes`, awsAuthWrites(calls), 10),
    fact(`${label}: until the queues are empty`, duration / 1000, " s"),
  ];
}

export default async function burst() {
  return { figures: [...(await burstOf(1000, 100)), ...(await burstOf(1000, 1000))] };
}
