/** PodRole from end to end, on a real API server with stock kubectl. */

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { addRoot, podRole, withPodRoles } from "../support/custom-resources.ts";
import { podRoleStories } from "../support/pod-role-stories.ts";
import { RealCluster } from "../support/real/kubernetes.ts";
import { MINUTE, World } from "../support/world.ts";

let world: World;
let real: RealCluster;

async function kubectl(command, input = "", role = "root") {
  const { code, stdout, stderr } = await real.kubectl({ role }, command, input);
  expect(code, stderr).toBe(0);
  return stdout;
}

const apply = (manifest, role?) => kubectl("apply -f -", stringify(manifest), role);
const remove = (what, namespace = "default") => kubectl(`-n ${namespace} delete ${what}`);

async function established() {
  await kubectl("wait --for=condition=Established crd --all");
  // The world's clock has run far ahead of the server's, and so has the backoff.
  await world.advance(5 * MINUTE);
}

async function stop() {
  await real?.close();
  world.close();
}

describe("with access entries", () => {
  beforeAll(async () => {
    world = await World.start(withPodRoles());
    real = await RealCluster.create(world, "prod");
    await addRoot(world);
    await world.settle();
    await established();
  });
  afterAll(stop);

  podRoleStories(() => ({ world, apply, remove, established }));
});

describe("with aws-auth, and definitions that GitOps installed", () => {
  afterAll(stop);

  test("a team applies a PodRole and waits for it, and is told of the pods to restart", async () => {
    world = await World.start();
    real = await RealCluster.create(world, "prod", { mode: "CONFIG_MAP", namespaces: ["web"] });
    await world.createRole("root", { "lanyard/access/prod": "cluster-admin" });
    await world.createRole("dev", { "lanyard/access/prod": "edit:web" });
    await world.settle();
    await kubectl("apply -f -", (await world.cli("init crds")).stdout);
    await established();
    await world.deploy(withPodRoles());

    await real.post("/api/v1/namespaces/web/serviceaccounts", { metadata: { name: "api" } });
    const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: "api-5d8f", uid: "1", controller: true };
    await real.post("/api/v1/namespaces/web/pods", {
      metadata: { name: "api-5d8f-x", labels: { "pod-template-hash": "5d8f" }, ownerReferences: [owner] },
      spec: { serviceAccountName: "api", containers: [{ name: "api", image: "api" }] },
    });
    await expect.poll(() => real.can({ role: "dev" }, "create podroles -n web"), { timeout: 30_000 }).toBe(true);
    await apply(podRole("web/api"), "dev");
    const waiting = kubectl("-n web wait --for=condition=Ready --timeout=2m podrole/api", "", "dev");
    await world.advance(2 * MINUTE);
    expect(await waiting).toContain("condition met");

    const described = await kubectl("-n web describe podrole api", "", "dev");
    expect(described).toContain("api-5d8f-x. To restart them: kubectl -n web rollout restart deployment/api");
    expect(described).toMatch(/Events:.*Normal +Granted .* lanyard /s);
    expect((await world.findings()).map(({ reason }) => reason)).toEqual(["PodsNeedRestart"]);
  });
});
