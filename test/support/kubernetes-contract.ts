/** What the sandbox's Kubernetes API and a real one must both do. */

import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { addRoleWithEntry, callKubernetes, tokenFor } from "./kubernetes-client.ts";
import { World } from "./world.ts";

const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const NAMESPACES = "/api/v1/namespaces";
/** For what a real server's controllers and caches take a moment over. */
const soon = (read) => expect.poll(read, { timeout: 60_000, interval: 100 });

const SPEC = {
  type: "object",
  required: ["size"],
  properties: {
    size: { type: "integer", minimum: 1 },
    colour: { type: "string", enum: ["red", "blue"], default: "red" },
    parts: { type: "array", items: { type: "object", properties: { id: { type: "string", pattern: "^[a-z]+$" } } } },
    notes: { "x-kubernetes-preserve-unknown-fields": true },
  },
};
const STATUS = { type: "object", default: { seen: -1 }, properties: { seen: { type: "integer" } } };

export const definitionOf = (kind, group = "example.com", spec: object = SPEC) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        ...{ name: "v1", served: true, storage: true, subresources: { status: {} } },
        schema: { openAPIV3Schema: { type: "object", properties: { spec, status: STATUS } } },
      },
    ],
  },
});

export const widget = (name, spec: object = { size: 1 }, metadata = {}) => ({
  apiVersion: "example.com/v1",
  kind: "Widget",
  metadata: { name, ...metadata },
  spec,
});
const widgetsIn = (namespace) => `/apis/example.com/v1/namespaces/${namespace}/widgets`;
const rule = (verbs, apiGroup, resources, resourceNames?) => ({
  verbs,
  apiGroups: [apiGroup],
  resources,
  resourceNames,
});
const binding = (name, role, subject: object = { kind: "User", name: "someone" }, kind = "ClusterRole") => ({
  metadata: { name },
  roleRef: { kind, name: role },
  subjects: [subject],
});

/** `createCluster` makes a cluster named `prod`, and may give something to close. */
export function kubernetesContract(server, createCluster) {
  describe(`the Kubernetes API of ${server}`, () => {
    let world: World;
    let cluster;
    const as = (role) => async (method, path, body?, type?) =>
      callKubernetes(
        world.cluster("prod").shown.endpoint,
        await tokenFor(world, "prod", { role }),
        method,
        path,
        body,
        type,
      );
    const root = as("root");
    const statusOf = async (...call: Parameters<typeof root>) => (await root(...call)).status;
    async function create(path, object) {
      const { status, body } = await root("POST", path, object);
      expect(status, body.message).toBe(201);
      return body;
    }
    const addNamespace = (name) => create(NAMESPACES, { metadata: { name } });

    beforeAll(async () => {
      world = await World.start({}, { deployed: false });
      cluster = await createCluster(world);
      await addRoleWithEntry(world, "prod", "root", { policy: "ClusterAdmin" });
      await addNamespace("web");
      await create(DEFINITIONS, definitionOf("Widget"));
      await vi.waitUntil(async () => (await statusOf("GET", widgetsIn("web"))) === 200, 60_000);
    });
    afterAll(async () => {
      await cluster?.close?.();
      world.close();
    });

    async function may(user, what, groups = []) {
      const [verb, target, namespace, name] = what.split(" ");
      const [, resource, group, subresource] = /^([^./]+)(?:\.([^/]+))?(?:\/(.+))?$/.exec(target);
      const spec = { user, groups, resourceAttributes: { verb, group, resource, subresource, namespace, name } };
      return (await create("/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
    }

    test("each default role has the rights of the one below, and more", async () => {
      const roles = ["view", "edit", "admin", "cluster-admin"];
      for (const role of roles)
        await create(`${RBAC}/namespaces/web/rolebindings`, binding(role, role, { kind: "User", name: role }));
      await soon(() => may("cluster-admin", "get pods web")).toBe(true);
      const least = {
        "list pods web": "view",
        "list events web": "view",
        "get namespaces web web": "view",
        "get secrets web": "edit",
        "create events web": "edit",
        "create pods/exec web": "edit",
        "patch deployments.apps web": "edit",
        "impersonate serviceaccounts web": "edit",
        "list rolebindings.rbac.authorization.k8s.io web": "admin",
        "create roles.rbac.authorization.k8s.io web": "admin",
        "bind clusterroles.rbac.authorization.k8s.io web view": "cluster-admin",
        "delete namespaces web web": "cluster-admin",
        "list widgets.example.com web": "cluster-admin",
        "list pods default": undefined,
        "list nodes": undefined,
      };
      for (const [what, role] of Object.entries(least)) {
        const answers = await Promise.all(roles.map((user) => may(user, what)));
        expect(answers, what).toEqual(roles.map((_, rank) => Boolean(role) && rank >= roles.indexOf(role)));
      }
    });

    test("a Role reaches its users, groups and service accounts, and only the names that it lists", async () => {
      const rules = [rule(["get", "list"], "", ["configmaps"], ["one"]), rule(["*"], "*", ["*/scale"])];
      await create(`${RBAC}/namespaces/web/roles`, { metadata: { name: "narrow" }, rules });
      await addRoleWithEntry(world, "prod", "member", { groups: ["team"] });
      const subjects = [
        { kind: "Group", name: "team" },
        { kind: "ServiceAccount", name: "bot" },
      ];
      const bound = await create(`${RBAC}/namespaces/web/rolebindings`, {
        ...binding("narrow", "narrow", {}, "Role"),
        subjects,
      });
      expect(bound.subjects).toEqual([{ ...subjects[0], apiGroup: "rbac.authorization.k8s.io" }, subjects[1]]);
      await soon(() => may("system:serviceaccount:web:bot", "patch deployments.apps/scale web")).toBe(true);
      expect(await may("system:serviceaccount:web:bot", "patch deployments.apps web")).toBe(false);
      expect(await may("system:serviceaccount:default:bot", "get configmaps web one")).toBe(false);
      expect(await may("team", "get configmaps web one")).toBe(false);
      const read = async (rest) => (await as("member")("GET", `${NAMESPACES}/web/configmaps${rest}`)).status;
      const paths = ["/one", "/two", "", "?fieldSelector=metadata.name=one"];
      expect(await Promise.all(paths.map(read))).toEqual([404, 403, 403, 200]);
    });

    test("a ClusterRole aggregates into the default roles, and never into an access policy", async () => {
      await addNamespace("shop");
      await addRoleWithEntry(world, "prod", "by-policy", { policy: "Admin", namespaces: ["shop"] });
      await addRoleWithEntry(world, "prod", "by-binding", {});
      await create(`${RBAC}/namespaces/shop/rolebindings`, binding("a", "admin", { kind: "User", name: "by-binding" }));
      const list = async (role) => (await as(role)("GET", widgetsIn("shop"))).status;
      expect(await list("by-binding")).toBe(403);
      await create(`${RBAC}/clusterroles`, {
        metadata: { name: "widgets", labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } },
        rules: [rule(["list"], "example.com", ["widgets"])],
      });
      await soon(() => list("by-binding")).toBe(200);
      expect(await list("by-policy")).toBe(403);
      await root("DELETE", `${RBAC}/clusterroles/widgets`);
      await soon(() => list("by-binding")).toBe(403);
    });

    test("nobody hands out what they do not hold through RBAC, without bind or escalate", async () => {
      await addNamespace("bank");
      const [bindings, roles] = ["rolebindings", "roles"].map((type) => `${RBAC}/namespaces/bank/${type}`);
      await addRoleWithEntry(world, "prod", "eks-admin", { policy: "Admin", namespaces: ["bank"] });
      await addRoleWithEntry(world, "prod", "rbac-admin", {});
      await create(bindings, binding("admin", "admin", { kind: "User", name: "rbac-admin" }));
      await soon(() => may("rbac-admin", "get pods bank")).toBe(true);
      const post = async (role, path, object) => (await as(role)("POST", path, object)).status;
      const roleWith = (name, resource) => ({ metadata: { name }, rules: [rule(["get"], "", [resource])] });

      expect(await post("eks-admin", bindings, binding("a", "view"))).toBe(403);
      expect(await post("eks-admin", roles, roleWith("a", "pods"))).toBe(403);
      expect(await post("rbac-admin", bindings, binding("b", "edit"))).toBe(201);
      expect(await post("rbac-admin", bindings, binding("c", "cluster-admin"))).toBe(403);
      expect(await post("rbac-admin", bindings, binding("d", "missing"))).toBe(404);
      expect(await post("rbac-admin", roles, roleWith("b", "pods"))).toBe(201);
      expect(await post("rbac-admin", roles, roleWith("c", "*"))).toBe(403);

      const group = "rbac.authorization.k8s.io";
      const rules = [rule(["bind"], group, ["clusterroles"], ["view"]), rule(["escalate"], group, ["roles"])];
      await create(roles, { metadata: { name: "grantor" }, rules });
      await create(bindings, binding("grantor", "grantor", { kind: "User", name: "eks-admin" }, "Role"));
      await soon(() => post("eks-admin", bindings, binding("e", "view"))).toBe(201);
      expect(await post("eks-admin", bindings, binding("f", "edit"))).toBe(403);
      expect(await post("eks-admin", roles, roleWith("d", "*"))).toBe(201);

      expect(await statusOf("PATCH", `${bindings}/b`, { roleRef: { name: "view" } })).toBe(422);
      expect(await statusOf("POST", `${RBAC}/clusterrolebindings`, binding("g", "b", undefined, "Role"))).toBe(422);
      expect(await statusOf("POST", roles, { metadata: { name: "e" }, rules: [{ verbs: ["get"] }] })).toBe(422);
    });

    test("a definition is checked and filled in, and its schema prunes, defaults and refuses", async () => {
      const { spec, status } = (await root("GET", `${DEFINITIONS}/widgets.example.com`)).body;
      expect(spec).toMatchObject({ conversion: { strategy: "None" }, names: { listKind: "WidgetList" } });
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Established", status: "True" }));
      expect(await statusOf("POST", DEFINITIONS, { ...definitionOf("Odd"), metadata: { name: "a.b.c" } })).toBe(422);
      expect(await statusOf("POST", DEFINITIONS, definitionOf("Odd", "example.com", {}))).toBe(422);

      const path = widgetsIn("web");
      const sent = { size: 2, colour: null, extra: 1, parts: [{ id: "a", extra: 1 }], notes: { any: ["thing"] } };
      const made = await create(path, { ...widget("pruned", sent), status: { seen: 7 } });
      expect([made.spec, made.status]).toEqual([
        { size: 2, colour: "red", parts: [{ id: "a" }], notes: { any: ["thing"] } },
        { seen: -1 },
      ]);
      const bad = [{}, { size: "1" }, { size: 0 }, { size: 1, colour: "pink" }, { size: 1, parts: [{ id: "A" }] }];
      for (const one of bad) expect(await statusOf("POST", path, widget("bad", one)), JSON.stringify(one)).toBe(422);
      expect(await statusOf("POST", `${path}?fieldValidation=Strict`, widget("bad", sent))).toBe(400);
      expect(await statusOf("POST", path, widget("bad", undefined, { namespace: "default" }))).toBe(400);
      expect(await statusOf("POST", path, widget("Bad"))).toBe(422);
      expect(await statusOf("POST", path, widget("pruned"))).toBe(409);
      expect(await statusOf("POST", widgetsIn("nowhere"), widget("bad"))).toBe(404);
      expect(await statusOf("POST", `${path}?dryRun=All`, widget("bad"))).toBe(201);
      expect(await statusOf("GET", `${path}/bad`)).toBe(404);
    });

    test("only /status writes status, only the spec moves the generation, and stale writes fail", async () => {
      const made = await create(widgetsIn("web"), widget("counted"));
      const path = `${widgetsIn("web")}/counted`;
      async function patched(rest, patch) {
        const { metadata, spec, status } = (await root("PATCH", path + rest, patch)).body;
        return [metadata.generation, spec.size, status.seen];
      }
      expect(await patched("/status", { spec: { size: 9 }, status: { seen: 1 } })).toEqual([1, 1, 1]);
      expect(await patched("", { metadata: { labels: { a: "b" } }, status: { seen: 5 } })).toEqual([1, 1, 1]);
      expect(await patched("", { spec: { size: 2 } })).toEqual([2, 2, 1]);
      const current = (await root("GET", path)).body;
      expect((await root("PUT", path, current)).body.metadata.resourceVersion).toBe(current.metadata.resourceVersion);

      expect(await statusOf("PUT", `${path}/status`, made)).toBe(409);
      expect(await statusOf("PATCH", `${path}/status`, { metadata: made.metadata, status: { seen: 2 } })).toBe(409);
      expect(await statusOf("PUT", path, { ...current, metadata: { ...current.metadata, uid: "other" } })).toBe(409);
      expect(await statusOf("PATCH", path, { metadata: { uid: "other" } })).toBe(422);
      expect(await statusOf("PUT", path, widget("counted"))).toBe(422);
      expect(await statusOf("PATCH", `${path}/status`, { status: { seen: "two" } })).toBe(422);
      expect(await statusOf("PATCH", path, {}, "strategic-merge-patch+json")).toBe(415);
      expect(await statusOf("DELETE", path, { preconditions: { uid: "other" } })).toBe(409);
    });

    test("pages are in order of name, and show the list as it was at the first", async () => {
      await addNamespace("paged");
      const path = widgetsIn("paged");
      for (const name of ["c", "a", "d", "b"]) await create(path, widget(name, undefined, { labels: { [name]: "x" } }));
      const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name).join("");
      expect(namesIn((await root("GET", `${path}?labelSelector=!a,b!=x`)).body)).toBe("cd");
      const first = (await root("GET", `${path}?limit=2`)).body;
      await root("DELETE", `${path}/c`);
      await create(path, widget("e"));
      const second = (await root("GET", `${path}?limit=2&continue=${first.metadata.continue}`)).body;
      expect([namesIn(first), namesIn(second), second.metadata.continue || undefined]).toEqual(["ab", "cd", undefined]);
    });

    test("a finalizer holds a resource and its namespace, which comes back with another uid", async () => {
      const { uid } = (await addNamespace("doomed")).metadata;
      const path = widgetsIn("doomed");
      await create(path, widget("free"));
      await create(path, widget("held", undefined, { finalizers: ["example.com/hold"] }));
      await root("DELETE", `${NAMESPACES}/doomed`);
      const left = async () =>
        (await root("GET", path)).body.items.map(({ metadata }) => [metadata.name, metadata.generation]);
      await soon(left).toEqual([["held", 2]]);
      expect((await root("GET", `${NAMESPACES}/doomed`)).body.status.phase).toBe("Terminating");
      expect(await statusOf("POST", path, widget("late"))).toBe(403);
      expect(await statusOf("PATCH", `${path}/held`, { metadata: { finalizers: ["example.com/more"] } })).toBe(422);
      expect(await statusOf("PATCH", `${path}/held`, { metadata: { finalizers: null } })).toBe(200);
      await soon(() => statusOf("GET", `${NAMESPACES}/doomed`)).toBe(404);
      expect(await root("GET", path)).toMatchObject({ status: 200, body: { items: [] } });
      expect((await addNamespace("doomed")).metadata.uid).not.toBe(uid);
    });

    test("deleting a definition deletes its resources, and listing then gives a 404 that is no Status", async () => {
      await addRoleWithEntry(world, "prod", "outsider", {});
      for (const group of ["example.com", "alone.example.com"]) {
        const path = `/apis/${group}/v1/namespaces/web/gadgets`;
        const gadget = { ...widget("one"), apiVersion: `${group}/v1`, kind: "Gadget" };
        await create(DEFINITIONS, definitionOf("Gadget", group));
        await soon(() => statusOf("POST", path, gadget)).toBe(201);
        await root("DELETE", `${DEFINITIONS}/gadgets.${group}`);
        await soon(() => root("GET", path)).toEqual({ status: 404, body: "404 page not found\n" });
        expect((await as("outsider")("GET", path)).status).toBe(403);
        await create(DEFINITIONS, definitionOf("Gadget", group));
        await soon(async () => (await root("GET", path)).body.items).toEqual([]);
      }
    });

    test("an Event lives in the namespace of what it is about, and is found by it", async () => {
      const path = `${NAMESPACES}/web/events`;
      const about = (name, namespace) => ({
        metadata: { generateName: `${name}.` },
        involvedObject: { kind: "Widget", name, namespace },
        reason: "Painted",
      });
      for (const name of ["one", "one", "two"]) await create(path, about(name, "web"));
      expect(await statusOf("POST", path, about("one", "default"))).toBe(422);
      expect((await root("GET", `${path}?fieldSelector=involvedObject.name=one`)).body.items).toHaveLength(2);
    });
  });
}
