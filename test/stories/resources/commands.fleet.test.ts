/** How PodRoles show in the commands, and what becomes of them when the cluster, the table or Lanyard goes. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AwsError } from "@lanyard/sandbox";
import { expect, test } from "vitest";
import {
  allowing,
  conditionOf,
  namespaceRoles,
  POD_ROLES,
  permissionsOfPod,
  storePodRole,
  withPodRoles,
} from "../../support/custom-resources.ts";
import { range } from "../../support/large-fleet.ts";
import { reasonsFound } from "../../support/status.ts";
import { keptAbout, loseTable, sweepNow } from "../../support/table.ts";
import { aWorldWithProd } from "../../support/workloads.ts";
import { byLanyard, configOf, everyCluster, MINUTE } from "../../support/world.ts";

const READS = ["s3:GetObject arn:aws:s3:::data/web/*"];
const WRITING = allowing("s3:PutObject", "web");
const mayDo = (world, name) => permissionsOfPod(world, "prod", `web/${name}`);
const stored = (world, name) => world.cluster("prod").objects.get(POD_ROLES, "web", name);

async function aWorldWith(specs, config: object = withPodRoles()) {
  const world = await aWorldWithProd(config);
  await world.settle();
  for (const [name, spec] of Object.entries(specs)) storePodRole(world, "prod", `web/${name}`, spec);
  await world.advance(2 * MINUTE);
  return world;
}

test("plan shows what turning them on gives Lanyard and those with edit", async () => {
  const world = await aWorldWithProd(everyCluster({}));
  await world.createRole("dev", { "lanyard/access/prod": "edit:web" });
  await world.settle();
  world.write("lanyard.yaml", configOf(everyCluster({ customResources: true })));
  const { stdout } = await world.cli("plan");
  expect(stdout).toMatch(/\+ Lanyard's own access entry .*\n +\+ cluster-admin/);
  expect(stdout).toContain("+ custom resource definition podroles.lanyard.internal");
  expect(stdout).toContain("+ group:lanyard:custom-resources:edit:web");
  expect(stdout).toMatch(/\+ binding web\/lanyard-\w+-custom-resources-edit/);
});

test("every command and result event names the resource, and no tag reaches its role", async () => {
  const world = await aWorldWith({ api: undefined, greedy: allowing("s3:*", "web") });
  const [{ name, arn }] = namespaceRoles(world);
  const source = "resource PodRole web/api";
  expect((await world.status()).requests).toMatchObject([
    { principal: arn, kind: "pod", word: "web/api", source, state: "granted" },
    { principal: "PodRole web/greedy", word: "web/greedy", state: "denied", reason: "BeyondRule" },
  ]);
  expect(world.events("Request Granted")).toMatchObject([{ detail: { source } }]);
  expect(world.events("Request Denied")).toMatchObject([{ detail: { source: "resource PodRole web/greedy" } }]);
  expect((await world.json("who prod")).access).toContainEqual(expect.objectContaining({ source, owner: "lanyard" }));
  expect((await world.cli(`explain role/${name} prod`)).stdout).toContain(source);
  expect((await world.cli("history prod")).stdout).toMatch(/PodRole web\/greedy.*denied|denied.*PodRole web\/greedy/);
  expect((await world.cli(`revoke role/${name} prod`)).stdout).toContain("Delete the resource");
  await world.cli("report --out report.html");
  const [, data] = /id="data">(.*?)<\/script>/.exec(readFileSync(join(world.directory, "report.html"), "utf8"));
  const { workloads, refused } = JSON.parse(data);
  expect(workloads).toMatchObject([{ word: "pod:web/api", owner: "lanyard" }]);
  expect(JSON.stringify(workloads)).toContain(source);
  expect(refused).toMatchObject([{ principal: "PodRole web/greedy", state: "denied" }]);

  storePodRole(world, "prod", "web/new");
  const { changes, refusals } = await world.json("plan");
  expect(changes.map(({ action, kind }) => `${action} ${kind}`)).toEqual(
    expect.arrayContaining(["create pod-role", "create association"]),
  );
  expect(refusals).toMatchObject([{ reason: "BeyondRule" }]);

  await world.tagRole(name, { "lanyard/access/prod": "admin", "lanyard/pod/prod": "kube-system/api" });
  await world.settle();
  expect([world.levelOf("prod", name), world.roleOfPod("prod", "kube-system/api")]).toEqual([undefined, undefined]);
  expect(await world.answers()).toContain(`${name} admin: denied OwnRole`);
});

test("trust: check holds for an existing role, and a role under another path is never shown", async () => {
  const checked = { clusters: { name: "*" }, trust: "check" };
  const world = await aWorldWithProd({
    ...withPodRoles(),
    allow: [{ ...checked, principals: ["role/teams/web/by-rule", "role/eks-lanyard/**"], pod: ["other/*"] }],
    grants: [{ ...checked, principal: "role/teams/web/by-grant", irsa: ["web/other"] }],
  });
  for (const name of ["web/by-rule", "web/by-grant", "web/free", "bank/vault"]) await world.createRole(`teams/${name}`);
  await world.settle();
  const trusts = () => Promise.all(["by-rule", "by-grant", "vault"].map((name) => world.trustOf(name)));
  const before = await trusts();
  const names = ["by-rule", "by-grant", "free", "vault"];
  for (const name of names) storePodRole(world, "prod", `web/${name}`, { role: `role/teams/web/${name}` });
  storePodRole(world, "prod", "web/made");
  await world.advance(2 * MINUTE);

  expect(await trusts()).toEqual(before);
  expect([...names, "made"].map((name) => conditionOf(stored(world, name)))).toEqual([
    "Reconciling TrustMissing",
    "Reconciling TrustMissing",
    "Ready Granted",
    "Reconciling PrincipalNotFound",
    "Ready Granted",
  ]);
  expect(JSON.stringify(stored(world, "vault").status)).not.toContain("bank");
});

test("a cluster that cannot be read keeps its grants, but for those that a narrowed rule ends", async () => {
  const world = await aWorldWith({ api: undefined, upload: WRITING });
  const mend = world.sandbox.intercept((call, proceed) => {
    if (call.service === "kubernetes" && byLanyard(call)) throw new AwsError("InternalError", "Down.", 500);
    return proceed();
  });
  await world.advance(2 * MINUTE);
  expect([mayDo(world, "api"), mayDo(world, "upload").length]).toEqual([READS, 1]);
  expect(await reasonsFound(world)).toContain("CallFailed");

  await world.deploy(withPodRoles({ actions: ["s3:GetObject"] }));
  await world.settle();
  expect([mayDo(world, "api"), mayDo(world, "upload")]).toEqual([READS, []]);
  mend();
  await world.advance(6 * MINUTE);
  expect([conditionOf(stored(world, "upload")), await world.findings()]).toEqual(["Stalled BeyondRule", []]);
});

test("many removals wait for approval when a rule ends them, and never when a team does", async () => {
  const sweep = { maxRemovals: 1 };
  const world = await aWorldWith({ a: WRITING, b: WRITING, c: WRITING, d: WRITING }, { ...withPodRoles(), sweep });
  const working = () => ["a", "b", "c", "d"].filter((name) => mayDo(world, name).length > 0);
  await world.deploy({ ...withPodRoles({ actions: ["s3:GetObject"] }), sweep });
  for (const name of ["c", "d"]) world.cluster("prod").objects.delete(POD_ROLES, "web", name);
  await world.advance(2 * MINUTE);
  expect([working(), await reasonsFound(world)]).toEqual([["a", "b"], ["RemovalHeld"]]);
  await world.cli("approve prod");
  await world.settle();
  expect([working(), await world.findings()]).toEqual([[], []]);
});

test("an emptied role counts toward the limit, and a policy that IAM lacks is told on the resource", async () => {
  const missing = "arn:aws:iam::111122223333:policy/missing";
  const world = await aWorldWith(
    { a: undefined, b: { policies: [missing] } },
    withPodRoles({ maxRoles: 2, policies: [missing] }),
  );
  expect(stored(world, "b").status.conditions[0]).toMatchObject({
    status: "False",
    message: expect.stringContaining("missing"),
  });
  world.cluster("prod").objects.delete(POD_ROLES, "web", "a");
  storePodRole(world, "prod", "web/c");
  await world.advance(MINUTE);
  expect([conditionOf(stored(world, "c")), namespaceRoles(world).length]).toEqual(["Stalled NamespaceFull", 2]);
});

test("a list is followed to its last page, and begun again when its pages expire", async () => {
  const world = await aWorldWith({});
  const { objects } = world.cluster("prod");
  for (const index of range(500)) {
    const metadata = { namespace: "web", name: `going-${index}`, deletionTimestamp: world.in(0) };
    objects.put(POD_ROLES, { metadata });
  }
  storePodRole(world, "prod", "web/last");
  let lists = 0;
  world.sandbox.intercept((call, proceed) => {
    if (call.action.startsWith("list podroles") && ++lists % 4 === 2) objects.pages.expire();
    return proceed();
  });
  await world.advance(2 * MINUTE);
  expect([
    mayDo(world, "last"),
    lists >= 8,
    world.events("Finding Raised").filter(({ detail }) => detail.reason === "CallFailed"),
  ]).toEqual([READS, true, []]);
});

test("an older definition is upgraded if it is Lanyard's, and otherwise reported", async () => {
  const world = await aWorldWith({});
  const { objects } = world.cluster("prod");
  const definition = () => objects.get("customresourcedefinitions", undefined, POD_ROLES);
  const { spec, ...current } = definition();
  const older = { ...spec, versions: [{ ...spec.versions[0], additionalPrinterColumns: [] }] };
  objects.put("customresourcedefinitions", { ...current, spec: older });
  await sweepNow(world);
  expect(definition().spec).toEqual(spec);

  objects.put("customresourcedefinitions", { ...current, metadata: { name: POD_ROLES }, spec: older });
  await sweepNow(world);
  expect([definition().spec, await reasonsFound(world)]).toEqual([older, ["DefinitionOutdated"]]);
});

test("observe mode reads and plans, and writes nothing", async () => {
  const world = await aWorldWith({});
  await world.deploy(withPodRoles({}, { mode: "observe" }));
  storePodRole(world, "prod", "web/api");
  expect(await world.writesDuring(() => world.advance(2 * MINUTE))).toEqual([]);
  expect((await world.json("plan")).changes).toContainEqual(
    expect.objectContaining({ kind: "pod-role", enforced: false }),
  );
});

test("recover keeps the role and its association, and deleting the cluster then leaves nothing", async () => {
  const world = await aWorldWith({ api: undefined });
  const before = [namespaceRoles(world)[0].id, world.cluster("prod").associations.get("web/api").associationId];
  await loseTable(world);
  expect((await world.cli("recover")).code).toBe(0);
  await world.advance(3 * MINUTE);
  expect([namespaceRoles(world)[0].id, world.cluster("prod").associations.get("web/api").associationId]).toEqual(
    before,
  );
  expect([mayDo(world, "api"), conditionOf(stored(world, "api")), await world.findings()]).toEqual([
    READS,
    "Ready Granted",
    [],
  ]);

  await world.eks.deleteCluster({ name: "prod" });
  await world.advance(10 * MINUTE);
  expect([namespaceRoles(world), await keptAbout(world, world.clusterArn("prod"))]).toEqual([[], []]);
});

test.for([
  ["--keep", READS],
  ["--revoke", []],
])("uninstall %s leaves the teams' resources", async ([flag, left]) => {
  const world = await aWorldWith({ api: undefined });
  expect(await world.cli(`uninstall ${flag}`)).toMatchObject({ code: 0 });
  await world.advance(2 * MINUTE);
  expect([mayDo(world, "api"), namespaceRoles(world).length, stored(world, "api").kind]).toEqual([
    left,
    left.length,
    "PodRole",
  ]);
});
