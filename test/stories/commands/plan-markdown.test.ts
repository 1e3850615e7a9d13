import { expect, test } from "vitest";
import { aWorld, configOf, everyCluster } from "../../support/world.ts";

const grant = (name, words) => ({ principal: `role/${name}`, clusters: { name: "prod" }, ...words });

async function planFor(world, config) {
  world.write("lanyard.yaml", configOf(config));
  return world.cli("plan --format markdown");
}

const listsIn = (markdown) =>
  markdown.slice(markdown.indexOf("###"), markdown.indexOf("<details>")).trim().split(/\n+/);

test("it begins with cluster-admin and removals, and says who gains and who loses what", async () => {
  const before = [
    ...[grant("leaver", { access: ["edit:web"] }), grant("demoted", { access: ["admin"] })],
    ...[grant("promoted", { access: ["view"] }), grant("api", { pod: ["web/api"] })],
  ];
  const world = await aWorld({ grants: before });
  for (const name of ["leaver", "demoted", "promoted", "api", "root"]) await world.createRole(name);
  await world.createCluster("prod", { namespaces: ["web"] });
  await world.settle();
  expect(await planFor(world, { grants: before })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("**No changes.**"),
  });

  const after = [
    ...[grant("demoted", { access: ["view"] }), grant("promoted", { access: ["edit"] })],
    ...[grant("root", { access: ["cluster-admin"] }), grant("nobody", { access: ["view"] })],
  ];
  const { code, stdout } = await planFor(world, { grants: after });
  expect(code).toBe(2);
  expect(listsIn(stdout)).toEqual([
    "### Gains cluster-admin (1)",
    "- `role/root` gains `cluster-admin` on `prod`",
    "### Loses access (3)",
    "- `role/api` loses `pod:web/api` on `prod`",
    "- `role/demoted` loses `admin` on `prod`, and keeps `view`",
    "- `role/leaver` loses `edit:web` on `prod`",
    "### Other removals (1)",
    "- delete `trust statement in role/api for web/api` in `prod`",
    "### Gains access (1)",
    "- `role/promoted` gains `edit` on `prod`",
    "### Would not be granted (1)",
    expect.stringMatching(/^- `role\/nobody` `view` on `prod`: pending \(PrincipalNotFound\)/),
  ]);
  expect(stdout).toContain("```diff\ncluster prod\n-   Pod Identity association web/api\n");

  const held = (await planFor(world, { sweep: { maxRemovals: 1 } })).stdout;
  expect(held).toContain("### Loses access after `lanyard approve` (4)\n\n- `role/api` `pod:web/api` on `prod`");
  const observed = (await planFor(world, { grants: after, ...everyCluster({ mode: "observe" }) })).stdout;
  expect(observed).toContain("gains `cluster-admin` on `prod` (observe mode: not applied)");
  const moved = (await planFor(world, { grants: before })).stdout;
  expect(moved).not.toContain("###");

  world.sandbox.fail("DescribeCluster");
  const unread = await planFor(world, { grants: after });
  expect([unread.code, listsIn(`${unread.stdout}<details>`)[0]]).toEqual([1, "### Could not be read (1)"]);
  expect(unread.stdout).toContain("> [!WARNING]\n> This plan is incomplete");
  expect((await world.cli("plan --format markdown --json")).stderr).toContain("cannot be used with");
});

test("users' text stays inside code", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("a`|<b>[x](y)/dev");
  await world.createRole("typo", { "lanyard/access/prod": "@everyone" });
  const groups = ["group:``</details>@everyone", "group:```", "group:#1\u202e"];
  const { stdout } = await planFor(world, { grants: [grant("dev", { access: groups })] });

  const [lists, diff] = stdout.split("\n```diff\n");
  expect(lists).toContain("``` group:``</details>@everyone ```");
  // CommonMark's rule: a span ends at the next run of exactly as many backticks.
  const prose = lists.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
  expect(prose.replace("<details><summary>Every change</summary>", "")).not.toMatch(/[`@<|[]|#1/);
  expect(diff.match(/^\s*```.*/gm)).toEqual(["```"]);
  expect(stdout).not.toContain("\u202e");
});

test("a plan too long for a comment keeps every heading, and says how much it leaves out", async () => {
  const world = await aWorld({ grants: [grant("leaver", { access: ["view"] })] });
  await world.createRole("leaver");
  await world.createCluster("prod");
  const names = Array.from({ length: 40 }, (_, index) => `admin-${index}`);
  for (const name of names) await world.createRole(name);
  const groups = Array.from({ length: 12 }, (_, index) => `group:${"é".repeat(90)}${index}`);
  const { stdout } = await planFor(world, {
    grants: names.map((name) => grant(name, { access: ["cluster-admin", ...groups] })),
  });

  expect(Buffer.byteLength(stdout)).toBeLessThanOrEqual(65_000);
  expect(Buffer.byteLength(stdout)).toBeGreaterThan(60_000);
  const shown = stdout.match(/ gains /g).length;
  expect(stdout).toContain(
    `- **${40 - shown} more are not shown.**\n\n### Loses access (1)\n\n- \`role/leaver\` loses`,
  );
  expect(stdout).toMatch(/more lines are not shown.*\n```\n\n<\/details>\n$/);
});
