/** aws-iam-operator's kinds from end to end, on a real API server with stock kubectl. */

import { afterAll, beforeAll, expect } from "vitest";
import { stringify } from "yaml";
import { addRoot } from "../support/custom-resources.ts";
import { withOperatorKinds } from "../support/operator.ts";
import { operatorStories } from "../support/operator-stories.ts";
import { RealCluster } from "../support/real/kubernetes.ts";
import { MINUTE, World } from "../support/world.ts";

let world: World;
let real: RealCluster;

async function kubectl(command, manifests = []) {
  const input = manifests.map((one) => stringify(one)).join("---\n");
  const { code, stderr } = await real.kubectl({ role: "root" }, command, input);
  expect(code, stderr).toBe(0);
}

beforeAll(async () => {
  world = await World.start(withOperatorKinds());
  real = await RealCluster.create(world, "prod", { namespaces: ["shop"] });
  await addRoot(world);
  await world.settle();
  await kubectl("wait --for=condition=Established crd --all");
  // The world's clock has run far ahead of the server's, and so has the backoff.
  await world.advance(5 * MINUTE);
});

afterAll(async () => {
  await real?.close();
  world.close();
});

operatorStories(() => ({
  world,
  apply: (manifests) => kubectl("apply -f -", manifests),
  remove: (manifests) => kubectl("delete -f -", manifests),
}));
