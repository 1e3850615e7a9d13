import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { onTerminal } from "../../support/commands.ts";
import { aWorld, configOf, everyCluster, HOUR } from "../../support/world.ts";

test("the starter file is valid with every example in it switched on, and is never overwritten", async () => {
  const world = await aWorld({}, { deployed: false });
  const read = (file) => readFileSync(join(world.directory, file), "utf8");
  expect((await world.cli("init --config new/lanyard.yaml")).code).toBe(0);
  expect(JSON.parse(read("new/lanyard.schema.json")).properties).toHaveProperty("allow");
  expect(await world.cli("validate --config new/lanyard.yaml")).toMatchObject({
    stdout: "new/lanyard.yaml is valid.\n",
  });

  world.write("all.yaml", read("new/lanyard.yaml").replace(/^( *)# (?=[a-z]+:(?: \[|$)|[ -])/gm, "$1"));
  expect(read("all.yaml")).toContain("\ngrants:\n  - principal");
  expect(await world.json("validate --config all.yaml")).toMatchObject({ version: 1, valid: true, warnings: [] });

  expect(await world.cli("init")).toMatchObject({ code: 1, stderr: expect.stringContaining("exists already") });
  expect(read("lanyard.yaml")).toBe(configOf());

  world.write("wide.yaml", configOf());
  const wide = await world.cli("validate wide.yaml");
  expect(wide.code).toBe(0);
  expect(wide.stdout).toMatch(/^wide\.yaml:\d+: warning: allow\[0\]: role\/\*\* is open to whoever can create or tag/);

  world.write("powershell.yaml", Buffer.from(`\uFEFF${configOf()}`, "utf16le"));
  expect((await world.cli("validate powershell.yaml")).stderr).toContain("it looks like UTF-16. Save it as UTF-8.");

  world.write("bad.yaml", "version: 1\nclusterz: []\n");
  const message = 'Unknown key "clusterz". Did you mean "clusters"?';
  expect(await world.cli("validate bad.yaml")).toEqual({
    code: 1,
    stdout: "",
    stderr: `bad.yaml:2: ${message}\n`,
  });
  expect(await world.json("validate --config bad.yaml")).toMatchObject({
    valid: false,
    errors: [{ line: 2, message }],
  });
});

test("plan needs no table and writes nothing, sync does what it said, and the next plan shows only the difference", async () => {
  const world = await aWorld({}, { deployed: false });
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view edit:web" });
  await world.createRole("temp", { "lanyard/access/prod": "view" });

  const start = world.sandbox.calls.length;
  const first = await world.cli("plan --stage trial");
  expect(world.sandbox.calls.slice(start).filter(({ write }) => write)).toEqual([]);
  expect(first).toMatchObject({ code: 2, stderr: expect.stringContaining("There is no table lanyard-trial") });
  expect(first.stdout).toContain("cluster prod\n  + access entry role/dev\n      + view\n      + edit:web\n");
  expect(first.stdout).toMatch(/\nPlan: 2 to create, 0 to update, 0 to delete\.\n$/);

  expect((await world.cli("sync --stage trial")).stderr).toContain("For --stage, this region has: production.");
  const synced = await world.json("sync --stage trial --create-table");
  expect(synced).toMatchObject({ version: 1, summary: { create: 2, update: 0, delete: 0 } });
  expect(world.levelOf("prod", "dev", "web")).toBe("edit");
  expect(await world.cli("--stage trial plan")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("No changes."),
  });

  expect((await world.cli("grant dev prod admin:web --stage trial")).stderr).toContain("until `lanyard sync`");
  await world.cli("revoke dev prod edit:web --stage trial");
  await world.cli("revoke temp prod --stage trial");
  const second = await world.cli("plan --stage trial");
  expect(second.stdout).toContain(
    "  ~ access entry role/dev\n      - edit:web\n      + admin:web\n  - access entry role/temp\n      - view\n",
  );
  expect(second.stdout + second.stderr).not.toContain("\u001b");

  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("NO_COLOR", "");
  const terminal = await onTerminal(world, "plan --stage trial");
  expect(terminal.stdout).toContain("\u001b[32m      + admin:web\u001b[39m");
  expect(terminal.stderr).toContain("Reading prod");
  expect(terminal.stderr.endsWith("\r\u001b[K")).toBe(true);
  vi.stubEnv("NO_COLOR", "1");
  expect((await onTerminal(world, "plan --stage trial")).stdout).toBe(second.stdout);

  world.sandbox.fail(({ action }) => action === "ListClusters" || action === "DescribeCluster", { times: Infinity });
  expect(await world.cli("plan --stage trial")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("No changes in what could be read."),
  });
});

test("sync refuses a file that means something other than the deployed one", async () => {
  const world = await aWorld(everyCluster({ mode: "observe" }));
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  world.write("other.yaml", configOf());
  const refused = await world.cli("sync --config other.yaml");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("would undo each other") });

  world.write(
    "same.yaml",
    `\uFEFF# As Notepad saves it.\n${configOf(everyCluster({ mode: "observe" }))}`.replaceAll("\n", "\r\n"),
  );
  const same = await world.cli("sync --config same.yaml");
  expect(same).toMatchObject({ code: 0, stdout: expect.stringContaining("Observe mode holds back") });
  expect(world.levelOf("prod", "dev")).toBeUndefined();
});

test("doctor finds each fault, and gives its fix", async () => {
  const world = await aWorld();
  await world.createCluster("prod", { mode: "CONFIG_MAP" });
  const failing = async () => {
    const { checks } = await world.json("doctor");
    return Object.fromEntries(checks.filter(({ ok }) => !ok).map(({ check, fix }) => [check, fix]));
  };
  expect(await world.cli("doctor")).toMatchObject({ code: 0, stdout: expect.stringMatching(/All is well\.\n$/) });

  world.cluster("prod").reachable = false;
  const undeployed = (await world.cli("doctor --stage other")).stdout;
  expect(undeployed).toContain("Fix: Deploy with `npx sst deploy --stage other`, or with `lanyard export terraform`");
  expect(undeployed).toMatch(/FAIL {2}cluster prod: From here: .* cannot be reached/);

  for (const name of ["dev", "ops"]) await world.createRole(name, { "lanyard/access/prod": "view" });
  await world.drain();
  expect((await world.cli("status")).stdout).toMatch(/role\/dev view on prod: pending.*\n {2}role\/ops view on prod/);
  world.sandbox.buses.trailLogging = false;
  world.backend.queue("dead").send("{}");
  world.write("lanyard.yaml", configOf({ sweep: { every: "5m" } }));
  world.sandbox.fail(({ action, input }) => action === "DescribeRule" && input.Name.endsWith("-iam"), {
    code: "ResourceNotFoundException",
    status: 400,
    times: Infinity,
  });
  world.sandbox.intercept(async ({ action }, proceed) =>
    action === "GetAccountSummary" ? { SummaryMap: { Providers: 95, Roles: 3, RolesQuota: 1000 } } : proceed(),
  );
  // Time passes, and no function runs.
  world.sandbox.clock.advance(HOUR);

  expect(await failing()).toEqual({
    deployment: expect.stringContaining("lanyard plan"),
    "dead letters": expect.stringContaining("purge the queue"),
    backlog: expect.stringContaining("tick"),
    "trail in 111122223333 us-east-1": expect.stringContaining("CloudTrail"),
    "quotas in 111122223333": expect.stringContaining("Service Quotas"),
    "IAM events from 111122223333": expect.stringContaining("sst deploy"),
    "last sweep of 111122223333": expect.stringContaining("lanyard status"),
    "cluster prod": expect.stringContaining("deploy.vpc"),
  });
  expect((await world.cli("status")).stderr).toContain("so this may be out of date");
  world.write("lanyard.yaml", "version: 2");
  expect(await failing()).toMatchObject({
    configuration: expect.stringContaining("validate"),
    backlog: expect.any(String),
  });
});
