import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { sampleFleet } from "../../support/sample-fleet.ts";

let world;
beforeAll(async () => {
  world = await sampleFleet();
});
afterAll(() => world.close());

async function report() {
  const result = await world.cli("report --out report.html");
  expect(result, result.stderr).toMatchObject({ code: 0 });
  const html = readFileSync(join(world.directory, "report.html"), "utf8");
  return { ...result, data: JSON.parse(/id="data">(.*?)<\/script>/.exec(html)[1]) };
}

const readOf = (data) => Object.fromEntries(data.clusters.map(({ cluster, read }) => [cluster, read]));

test("the report holds everyone's access, and workloads, refusals, findings, drift and what ends soon", async () => {
  const start = world.sandbox.calls.length;
  const { data } = await report();
  expect(world.sandbox.calls.slice(start).filter(({ write }) => write)).toEqual([]);
  expect(statSync(join(world.directory, "report.html")).mode & 0o077).toBe(0);

  expect(data.gaps).toEqual([]);
  const of = (name) => data.access.filter(({ principal }) => principal.endsWith(name));
  expect(of("legacy-ci")).toMatchObject([{ cluster: "staging", level: "cluster-admin", owner: "other" }]);
  expect(
    of("teams/payments")
      .map(({ cluster, word }) => `${cluster} ${word}`)
      .sort(),
  ).toEqual(["dev admin:payments", "eu-west-1:prod view:payments", "prod view:payments", "staging edit:payments"]);
  expect(data.access.flatMap(({ word, left }) => (left ? `${word} ${left}` : []))).toEqual([
    "cluster-admin 1h44m",
    "edit:search 2d23h44m",
  ]);
  expect(data.workloads.map(({ word }) => word)).toEqual(["pod:payments/api", "pod:payments/api"]);
  expect(data.refused).toMatchObject([{ principal: "role/teams/search", word: "cluster-admin", state: "denied" }]);
  expect(data.findings).toContainEqual(expect.objectContaining({ reason: "UnmanagedAdmin", about: "role/legacy-ci" }));
  expect(data.drift).toMatchObject([{ cluster: "dev", about: "role/auditor", state: "repaired" }]);
});

test("what cannot be read is unknown, and keeps what the table knows of it", async () => {
  const refusal = { code: "AccessDeniedException", status: 403, message: "Not today." };
  onTestFinished(
    world.sandbox.fail(({ action, input }) => action === "DescribeCluster" && input.name === "dev", refusal),
  );
  onTestFinished(world.sandbox.fail("ListClusters", refusal));
  world.cluster("staging").reachable = false;
  onTestFinished(() => Object.assign(world.cluster("staging"), { reachable: true }));

  const { data, stderr } = await report();
  expect(readOf(data)).toEqual({ dev: "nothing", staging: "part", prod: "all", "eu-west-1:prod": "all" });
  expect(data.access).toContainEqual(
    expect.objectContaining({ cluster: "dev", word: "admin:payments", note: expect.stringContaining("own records") }),
  );
  expect(stderr).toContain("dev is unknown. Not today.");
  expect(stderr).toContain("in eu-west-1 could not be listed");
});

test("a cluster that no sweep has seen is in the report", async () => {
  world.loseEvents();
  await world.createCluster("fresh");
  expect((await report()).data.clusters).toContainEqual(
    expect.objectContaining({ cluster: "fresh", mode: "not swept yet" }),
  );
});

test("a file that cannot be written is named", async () => {
  const { code, stderr } = await world.cli("report --out missing/report.html");
  expect([code, stderr]).toEqual([1, expect.stringContaining("missing/report.html cannot be written")]);
});
