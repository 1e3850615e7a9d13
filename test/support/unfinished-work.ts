/** A deployment on an ordinary day: one of everything, with findings open and work still to do. */

import { addEntry } from "./access.ts";
import { createOneOfEverything, ONE_OF_EVERYTHING } from "./one-of-everything.ts";
import { HOUR, MINUTE } from "./world.ts";

const clusters = { name: "*" };

export const WITH_UNFINISHED_WORK = {
  ...ONE_OF_EVERYTHING,
  allow: [...ONE_OF_EVERYTHING.allow, { principals: ["role/machines"], clusters, node: ["linux"] }],
  grants: [{ principal: "role/support", clusters, access: ["view"] }],
};

export async function leaveUnfinishedWork(world) {
  await createOneOfEverything(world);
  await world.createRole("support");
  await world.createRole("machines", { "lanyard/node/new": "linux", "lanyard/node/old": "linux" });

  await addEntry(world, await world.createRole("vendor"), "ClusterAdmin", { clusterName: "new" });
  await world.tagRole("stranger", { "lanyard/access/new": "view" });
  await world.createRole("greedy", { "lanyard/access/new": "cluster-admin", "lanyard/access/old": "veiw" });
  await world.createRole("early", { "lanyard/access/old": "view:soon" });
  await world.tagRole("oncall", { "lanyard/access.incident/new": `admin until=${world.in(HOUR + 10 * MINUTE)}` });
  await world.eks.tagResource({ resourceArn: world.clusterArn("new"), tags: { env: "dev" } });
  await world.sweep();

  // Granted, with the second look at IAM still to come.
  await world.createRole("recent", { "lanyard/access/new": "view", "lanyard/pod/new": "web/recent" });
  await world.drain();
  return world;
}
