import { expect, onTestFinished, test } from "vitest";
import { addRoleWithEntry } from "../support/kubernetes-client.ts";
import { definitionOf, kubernetesContract, widget } from "../support/kubernetes-contract.ts";
import { kubectl } from "../support/real/kubectl.ts";
import { RealCluster } from "../support/real/kubernetes.ts";
import { World } from "../support/world.ts";

kubernetesContract("kube-apiserver", (world) => RealCluster.create(world, "prod"));

test("stock kubectl works with the sandbox's custom resources and roles", async () => {
  const world = await World.start({}, { deployed: false });
  onTestFinished(() => world.close());
  await world.createCluster("prod");
  await addRoleWithEntry(world, "prod", "root", { policy: "ClusterAdmin" });
  async function run(command, object?) {
    const { stdout, stderr } = await kubectl(world, "prod", { role: "root" }, command, JSON.stringify(object));
    return (stdout + stderr).trim();
  }

  expect(await run("apply -f -", definitionOf("Widget"))).toMatch(/created$/);
  expect(await run("apply -f -", widget("one"))).toBe("widget.example.com/one created");
  expect(await run("apply -f -", widget("one", { size: 2 }))).toBe("widget.example.com/one configured");
  expect(await run("apply -f -", widget("two", { size: 1, sise: 2 }))).toContain('unknown field "spec.sise"');
  expect(await run("get widgets -A -o jsonpath={.items[*].spec}")).toBe('{"colour":"red","size":2}');

  const waiting = run("wait --for=jsonpath={.status.seen}=2 widget/one --timeout=120s");
  await expect.poll(() => world.cluster("prod").objects.watchers.size, { timeout: 60_000 }).toBe(1);
  await run('patch widget one --subresource=status --type=merge -p {"status":{"seen":2}}');
  expect(await waiting).toBe("widget.example.com/one condition met");

  await run("create role reader --verb=get --resource=widgets");
  await run("create rolebinding reader --role=reader --user=ann");
  expect([await run("auth can-i get widgets --as=ann"), await run("auth can-i get pods --as=ann")]).toEqual([
    "yes",
    "no",
  ]);
  expect(await run("delete widget one")).toContain("deleted");
});
