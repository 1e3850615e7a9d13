import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { allowing, POD_ROLES, podRole, storePodRole, withPodRoles } from "../../support/custom-resources.ts";
import { ROOT } from "../../support/manual.ts";
import { aWorldWithProd } from "../../support/workloads.ts";
import { aWorld, MINUTE } from "../../support/world.ts";

const SPECS = {
  "web/api": allowing("s3:GetObject", "web"),
  "web/greedy": allowing("s3:*", "web"),
  "web/odd": { statements: [{ Effect: "Allow" }] },
  "web/second": { serviceAccount: "api" },
};

test("validate gives the answers that the cluster gives, and calls nothing", async () => {
  const world = await aWorldWithProd(withPodRoles());
  await world.settle();
  const manifests = Object.entries(SPECS).map(([key, spec]) => stringify(podRole(key, spec)));
  mkdirSync(join(world.directory, "deploy/base"), { recursive: true });
  world.write("deploy/base/all.yaml", ["kind: Service\napiVersion: v1\n", ...manifests].join("---\n"));
  world.write("deploy/broken.yml", "a: [\n");

  const calls = world.sandbox.calls.length;
  const { valid, resources } = await world.json("validate deploy --cluster prod");
  const { code, stdout } = await world.cli("validate deploy --cluster prod");
  expect([valid, code, world.sandbox.calls.length]).toEqual([false, 1, calls]);
  expect(stdout).toContain("deploy/base/all.yaml:4: PodRole web/api: allowed");
  expect(resources.map(({ reason }) => reason)).toEqual([
    "InPlace",
    "BeyondRule",
    "InvalidResource",
    "Taken",
    "InvalidResource",
  ]);

  for (const [key, spec] of Object.entries(SPECS)) storePodRole(world, "prod", key, spec);
  await world.advance(MINUTE);
  const [, ...refused] = world.cluster("prod").objects.list(POD_ROLES);
  expect(refused.map(({ status }) => status.conditions[0].message)).toEqual(
    resources.slice(1, 4).map(({ message, next }) => `${message} Next: ${next}`),
  );
});

test("validate asks for what a rule depends on, and reads a List and a manifest with no namespace", async () => {
  const rule = { clusters: { tags: { env: "prod" } }, resources: ["arn:aws:s3:::data/{account}/{namespace}/*"] };
  const world = await aWorld(withPodRoles(rule), { deployed: false });
  const manifest = { ...podRole("web/api", allowing("s3:GetObject", "111122223333/web")), metadata: { name: "api" } };
  world.write("list.json", `\uFEFF${JSON.stringify({ apiVersion: "v1", kind: "List", items: [manifest] })}\r\n`);
  const run = (more) => world.cli(`validate list.json -n web --cluster ${more}`);

  expect((await run("prod")).stderr).toContain("Add --account");
  expect((await run("prod --account 111122223333")).stderr).toContain("Add --tag env=<value>");
  expect((await run("prod --account 111122223333 --tag env=")).stdout).toContain("denied (BeyondRule)");
  expect(await run(`${world.clusterArn("prod")} --tag env=prod`)).toMatchObject({ code: 0, stderr: "" });
  expect((await world.cli("validate list.json lanyard.yaml")).stderr).toContain("add --cluster");

  const example = await world.cli("validate podrole.yaml --cluster prod", { cwd: join(ROOT, "examples/argocd") });
  expect(example.stdout).toContain("PodRole payments-eu/api: allowed");
  const printed = async (command) => parseAllDocuments((await world.cli(command)).stdout).length;
  expect([await printed("init crds"), await printed("init crds --operator")]).toEqual([3, 9]);
});

test("validate fails on empty input and on a mistyped apiVersion, and passes manifests of other kinds", async () => {
  const world = await aWorld(withPodRoles(), { deployed: false });
  async function checking(text) {
    world.write("app.yaml", text);
    const { code, stdout, stderr } = await world.cli("validate app.yaml --cluster prod");
    return `${code} ${stdout}${stderr}`;
  }
  for (const text of ["", "# Source: chart\n---\n"]) expect(await checking(text)).toMatch(/^1 .*no manifests/);
  for (const apiVersion of ["lanyard.io/v1", undefined]) {
    const text = stringify({ ...podRole("web/api"), apiVersion });
    expect(await checking(text)).toMatch(/^1 .*needs apiVersion: lanyard.internal\/v1/);
  }
  expect(await checking("kind: Service\napiVersion: v1\n")).toMatch(/^0 Checked 0 resources/);
});
