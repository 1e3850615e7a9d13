/** The stories of PodRole that hold on any API server. They share one cluster, prod, and each has a namespace. */

import { expect, test } from "vitest";
import { tableWrites } from "./calls.ts";
import {
  allowing,
  callAs,
  conditionOf,
  DEFINITION,
  namespaceRoles,
  permissionsOf,
  permissionsOfPod,
  podRole,
  podRolePath,
  withPodRoles,
} from "./custom-resources.ts";
import { DAY, MINUTE, skipAhead } from "./world.ts";

/**
 * `given` gives the world, and how root applies a manifest, deletes `<kind> <name>` and waits for it to go, and lets
 * the server catch up with a definition that Lanyard has just made.
 */
export function podRoleStories(given: () => { world; apply; remove; established }) {
  const api = (method, path, body?) => callAs(given().world, "prod", "root", method, path, body);
  const read = async (key) => (await api("GET", podRolePath(key))).body;
  const answerTo = async (key) => conditionOf(await read(key));
  const messageOf = async (key) => (await read(key)).status.conditions[0].message;
  const mayDo = (workload) => permissionsOfPod(given().world, "prod", workload);
  const roleAt = (arn) => given().world.sandbox.iam().state.at(arn);
  const addNamespace = (name) => given().apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  /** A poll, and the time that a grant is given to settle. */
  const answered = () => given().world.advance(2 * MINUTE);
  async function applied(...manifests) {
    for (const manifest of manifests) await given().apply(manifest);
    await answered();
  }

  test("a PodRole within its rule is Ready once it has settled, and one beyond it is Stalled", async () => {
    const { world, apply } = given();
    await addNamespace("shop");
    await apply(podRole("shop/api"));
    await apply(podRole("shop/greedy", allowing("s3:GetObject", "bank")));
    await apply(podRole("shop/odd", { statements: [{ Effect: "Allow", Action: 7, Resource: "*" }] }));
    await world.backend.tick();
    await world.advance(10_000);
    expect([await answerTo("shop/api"), await answerTo("shop/greedy"), await answerTo("shop/odd")]).toEqual([
      "Reconciling Propagating",
      "Stalled BeyondRule",
      "Stalled InvalidResource",
    ]);
    expect(await messageOf("shop/greedy")).toMatch(
      /statements\[0\] asks for arn:aws:s3:::data\/bank\/\*.*would allow it/,
    );

    await answered();
    const { roleArn } = (await read("shop/api")).status;
    expect([await answerTo("shop/api"), world.roleOfPod("prod", "shop/api")]).toEqual(["Ready Granted", roleArn]);
    expect(mayDo("shop/api")).toEqual(["s3:GetObject arn:aws:s3:::data/shop/*"]);
    expect(namespaceRoles(world)).toMatchObject([{ arn: roleArn, boundary: expect.stringMatching(/-namespaces$/) }]);

    const { items } = (await api("GET", "/api/v1/namespaces/shop/events")).body;
    expect(items.map(({ involvedObject, type, reason }) => `${involvedObject.name} ${type} ${reason}`).sort()).toEqual([
      "api Normal Granted",
      "greedy Warning BeyondRule",
      "odd Warning InvalidResource",
    ]);
    expect((await world.findings()).filter(({ reason }) => reason !== "UnmanagedAdmin")).toEqual([]);
  });

  test("with nothing changed a poll is one list, a sweep writes nothing, and a forged status is put right", async () => {
    const { world } = given();
    const calls = await world.callsDuring(() => world.backend.tick().then(() => world.drain()));
    expect([tableWrites(calls), calls.filter(({ service }) => ["iam", "eks"].includes(service))]).toEqual([0, []]);

    const versions = () =>
      Promise.all(
        [DEFINITION, podRolePath("shop/api")].map(
          async (path) => (await api("GET", path)).body.metadata.resourceVersion,
        ),
      );
    const before = await versions();
    await api("PATCH", `${podRolePath("shop/greedy")}/status`, { status: (await read("shop/api")).status });
    expect(await answerTo("shop/greedy")).toBe("Ready Granted");
    await skipAhead(world, 15 * MINUTE);
    expect([await answerTo("shop/greedy"), mayDo("shop/greedy")]).toEqual(["Stalled BeyondRule", []]);
    expect([await versions(), (await world.cli("plan")).code]).toEqual([before, 0]);
  });

  test("an edit changes the role in place, and one that is denied keeps what was last granted", async () => {
    const { roleArn } = (await read("shop/api")).status;
    await applied(podRole("shop/api", allowing("s3:PutObject", "shop/out")));
    const granted = ["s3:PutObject arn:aws:s3:::data/shop/out/*"];
    expect([await answerTo("shop/api"), mayDo("shop/api")]).toEqual(["Ready Granted", granted]);

    await applied(podRole("shop/api", allowing("s3:*", "shop")));
    expect([await answerTo("shop/api"), mayDo("shop/api")]).toEqual(["Stalled BeyondRule", granted]);
    expect(await read("shop/api")).toMatchObject({ status: { roleArn } });
    expect(await messageOf("shop/api")).toMatch(/^What was last granted stays in place/);
  });

  test("a deleted PodRole leaves an empty role for a day, and a namespace that is made again gets another", async () => {
    const { world, remove } = given();
    await addNamespace("blog");
    await applied(podRole("blog/api"));
    const { arn, id } = roleAt((await read("blog/api")).status.roleArn);

    await remove("podrole api", "blog");
    await answered();
    expect([world.roleOfPod("prod", "blog/api"), permissionsOf(roleAt(arn))]).toEqual([undefined, []]);
    expect(roleAt(arn).trust).not.toContain("blog");
    await applied(podRole("blog/api"));
    expect([roleAt(world.roleOfPod("prod", "blog/api")).id, mayDo("blog/api").length]).toEqual([id, 1]);

    await remove("namespace blog");
    await addNamespace("blog");
    await applied(podRole("blog/api"));
    const second = world.roleOfPod("prod", "blog/api");
    expect([second === arn, roleAt(arn), await answerTo("blog/api")]).toEqual([false, undefined, "Ready Granted"]);

    await remove("podrole api", "blog");
    await answered();
    await skipAhead(world, DAY);
    expect(roleAt(second)).toBeUndefined();
  });

  test("a PodRole runs as an existing role only under the path that it names, by either method", async () => {
    const { world } = given();
    await addNamespace("news");
    const own = await world.createRole("teams/news/reader");
    await world.createRole("teams/bank/vault");
    await applied(
      podRole("news/api", { role: "role/teams/news/reader" }),
      podRole("news/job", { role: "role/teams/news/reader", method: "irsa" }),
      podRole("news/sly", { role: "role/teams/news/vault" }),
      podRole("news/bold", { role: "role/teams/bank/vault" }),
    );
    expect(await Promise.all(["api", "job", "sly", "bold"].map((name) => answerTo(`news/${name}`)))).toEqual([
      "Ready Granted",
      "Ready Granted",
      "Reconciling PrincipalNotFound",
      "Stalled BeyondRule",
    ]);
    expect(["api", "sly", "bold"].map((name) => world.roleOfPod("prod", `news/${name}`))).toEqual([
      own,
      undefined,
      undefined,
    ]);
    const { metadata } = (await api("GET", "/api/v1/namespaces/news/serviceaccounts/job")).body;
    expect(metadata.annotations["eks.amazonaws.com/role-arn"]).toBe(own);
    await given().remove("namespace news");
    await answered();
    expect(JSON.stringify(await world.trustOf("reader"))).not.toContain("news");
  });

  test("edit writes PodRoles in its namespace, and view reads them, through an access entry", async () => {
    const { world } = given();
    await world.createRole("editor", { "lanyard/access/prod": "edit:shop" });
    await world.createRole("viewer", { "lanyard/access/prod": "view" });
    await world.settle();
    async function rightsOf(role, namespace) {
      const path = `/apis/lanyard.internal/v1/namespaces/${namespace}/podroles`;
      const list = await callAs(world, "prod", role, "GET", path);
      const create = await callAs(world, "prod", role, "POST", `${path}?dryRun=All`, podRole(`${namespace}/new`));
      return [list.status, create.status];
    }
    await expect.poll(() => rightsOf("editor", "shop")).toEqual([200, 201]);
    expect([await rightsOf("editor", "blog"), await rightsOf("viewer", "shop")]).toEqual([
      [403, 403],
      [200, 403],
    ]);
    const forged = await callAs(world, "prod", "editor", "PATCH", `${podRolePath("shop/api")}/status`, { status: {} });
    expect(forged.status).toBe(403);
    expect(await world.answers()).toContain("editor edit:shop: granted InPlace");

    await world.untagRole("editor", "lanyard/access/prod");
    await world.settle();
    expect((await api("GET", "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings")).body.items).toEqual(
      [],
    );
  });

  test("what went with its definition keeps its role until it is applied again, or that is approved", async () => {
    const { world, remove, established } = given();
    await applied(podRole("shop/api"), podRole("shop/worker"));
    await remove("customresourcedefinition podroles.lanyard.internal");
    await answered();
    await established();
    await answered();
    expect([mayDo("shop/api").length, mayDo("shop/worker").length]).toEqual([1, 1]);

    await applied(podRole("shop/api"));
    expect(await world.findings()).toContainEqual(
      expect.objectContaining({
        reason: "RemovalHeld",
        message: expect.stringMatching(/with it PodRole shop\/worker\./),
      }),
    );
    await world.cli("approve prod");
    await world.settle();
    expect([await answerTo("shop/api"), mayDo("shop/api").length, mayDo("shop/worker")]).toEqual([
      "Ready Granted",
      1,
      [],
    ]);
  });

  test("a narrowed rule revokes, and turning it off answers each resource and leaves only the definition", async () => {
    const { world } = given();
    await applied(podRole("shop/upload", allowing("s3:PutObject", "shop")));
    await world.deploy(withPodRoles({ actions: ["s3:GetObject"] }));
    await world.settle();
    expect([await answerTo("shop/upload"), mayDo("shop/upload"), mayDo("shop/api").length]).toEqual([
      "Stalled BeyondRule",
      [],
      1,
    ]);

    await world.deploy(withPodRoles({}, { customResources: false }));
    await world.settle();
    expect([await answerTo("shop/api"), world.roleOfPod("prod", "shop/api")]).toEqual([
      "Stalled ClusterNotManaged",
      undefined,
    ]);
    await world.cli("sync");
    expect([namespaceRoles(world), await world.answers()]).toEqual([[], ["viewer view: granted InPlace"]]);
    expect((await api("GET", DEFINITION)).body.metadata.annotations?.["lanyard/owner"]).toBeUndefined();
    expect(
      (await api("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/lanyard:custom-resources:edit")).status,
    ).toBe(404);
    const { policies } = world.cluster("prod").entries.get(world.roleArn("lanyard"));
    expect([...policies.keys()].join()).not.toContain("ClusterAdmin");
  });
}
