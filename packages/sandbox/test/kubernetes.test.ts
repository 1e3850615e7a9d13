import { expect, onTestFinished, test } from "vitest";
import { addRoleWithEntry, callKubernetes, tokenFor } from "../../../test/support/kubernetes-client.ts";
import { kubernetesContract } from "../../../test/support/kubernetes-contract.ts";
import { World } from "../../../test/support/world.ts";

kubernetesContract("the sandbox", (world) => world.createCluster("prod"));

test("a list's next page is gone after five minutes, or when a test says so", async () => {
  const world = await World.start({}, { deployed: false });
  onTestFinished(() => world.close());
  await world.createCluster("prod");
  await addRoleWithEntry(world, "prod", "reader", { policy: "View" });
  const { shown, objects } = world.cluster("prod");
  const token = await tokenFor(world, "prod", { role: "reader" });
  const page = (from = "") =>
    callKubernetes(shown.endpoint, token, "GET", `/api/v1/namespaces?limit=1&continue=${from}`);
  async function nextPageAfter(meanwhile) {
    const { metadata } = (await page()).body;
    meanwhile();
    return (await page(metadata.continue)).status;
  }
  expect(await nextPageAfter(() => world.sandbox.clock.advance(299_000))).toBe(200);
  expect(await nextPageAfter(() => world.sandbox.clock.advance(300_000))).toBe(410);
  expect(await nextPageAfter(() => objects.pages.expire())).toBe(410);
});
