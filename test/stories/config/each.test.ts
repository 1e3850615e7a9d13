import { expect, test } from "vitest";
import { HOME, MEMBER } from "../../support/accounts.ts";
import { applyServiceAccount } from "../../support/workloads.ts";
import { aWorld, configOf, everyCluster } from "../../support/world.ts";

const ANYWHERE = { name: "*" };
const FILE = {
  ...everyCluster({ oidc: true }),
  accounts: [{ id: MEMBER }],
  allow: [
    {
      each: { team: ["payments", "search"] },
      principals: ["role/{team}-{cluster}"],
      clusters: ANYWHERE,
      access: ["edit:{team}"],
      pod: ["{team}/*"],
    },
    { each: {}, principals: [`${MEMBER}:role/for-{account}`], clusters: { name: "prod" }, irsa: ["{cluster}/*"] },
  ],
  grants: [
    { each: { tool: ["deploy"] }, principal: "role/{tool}", clusters: ANYWHERE, access: ["view", "edit:{cluster}"] },
  ],
};

test("rules with each grant under the deployment's own permissions, and are named by line and value", async () => {
  const world = await aWorld(FILE);
  await world.createCluster("prod", { namespaces: ["search", "prod"] });
  await world.createCluster("lab_1");
  applyServiceAccount(world, "prod/api", {}, "prod");
  await world.createRole("deploy");
  const search = await world.createRole("search-prod", {
    "lanyard/access/prod": "edit:search edit:payments",
    "lanyard/pod/prod": "search/api",
  });
  const visitor = await world
    .as({ account: MEMBER })
    .createRole(`for-${HOME}`, { [`lanyard/irsa/${HOME}:prod`]: "prod/api" });
  await world.sweep();

  expect(["search/api", "prod/api"].map((workload) => world.roleOfPod("prod", workload))).toEqual([search, visitor]);
  expect(["search", "payments"].map((one) => world.levelOf("prod", "search-prod", one))).toEqual(["edit", undefined]);
  expect([world.levelOf("prod", "deploy", "prod"), world.levelOf("lab_1", "deploy")]).toEqual(["edit", "view"]);

  const lines = configOf(FILE).split("\n");
  const [teams, , deploy] = lines.flatMap((line, index) => (line.includes("- each:") ? index + 1 : []));
  const { stdout } = await world.cli("explain search-prod prod");
  expect(stdout).toContain(`lanyard.yaml line ${teams} (team: search) allows edit:search, pod:search/*.`);
  expect(stdout).not.toContain("team: payments) allows");
  expect((await world.cli("explain deploy prod")).stdout).toContain(
    `line ${deploy} (tool: deploy) grants view, edit:prod.`,
  );

  expect((await world.findings()).filter(({ reason }) => reason === "PlaceholderInvalid")).toMatchObject([
    { scope: world.clusterArn("lab_1"), message: expect.stringContaining(`line ${deploy}`) },
  ]);
});
