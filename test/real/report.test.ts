/** The page that `lanyard report` writes, in Chromium. With SCREENSHOTS=<directory> it also saves pictures. */

import { execFile } from "node:child_process";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../support/real/browser.ts";
import { sampleFleet } from "../support/sample-fleet.ts";
import { aWorld } from "../support/world.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const urlOf = (world) => pathToFileURL(join(world.directory, "report.html")).href;

async function writeReport(world) {
  expect(await world.cli("report --out report.html")).toMatchObject({ code: 0 });
  return urlOf(world);
}

/** It signs its tokens by the real clock, so the world's must not have run far ahead. */
async function writeWithBuiltCommand(world) {
  const env = { ...process.env, AWS_ENDPOINT_URL: world.sandbox.clientConfig().endpoint };
  const command = [resolve("dist/lanyard.js"), "report", "--out", "report.html"];
  await promisify(execFile)(process.execPath, command, { env, cwd: world.directory });
  return urlOf(world);
}

/** The test fails if the page asks for anything, logs an error or opens an alert. */
async function open(url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const troubles = [];
  page.on("request", (request) => request.url() !== url && troubles.push(request.url()));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("dialog", (dialog) => troubles.push(dialog.message()) && dialog.dismiss());
  onTestFinished(async () => {
    await page.close();
    expect(troubles).toEqual([]);
  });
  await page.goto(url);
  return page;
}

const picture = (page, name) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
const principals = (page) => page.getByRole("rowheader").allTextContents();
const cellsOf = (page, principal) =>
  page
    .locator("tr", { has: page.getByText(principal, { exact: true }) })
    .locator("td")
    .allTextContents();
const focused = (page) => page.locator(":focus").textContent();
const scrollsSideways = (page) => page.evaluate(() => document.documentElement.scrollWidth > window.innerWidth);
const showTab = (page, name) => page.getByRole("tab", { name }).click();

describe("a small fleet", () => {
  let world;
  let url;
  beforeAll(async () => {
    world = await sampleFleet();
    url = await writeReport(world);
  });
  afterAll(() => world.close());

  test("the matrix is searched and filtered", async () => {
    const page = await open(url);
    expect(await page.locator("thead .name").allTextContents()).toEqual(["eu-west-1:prod", "dev", "prod", "staging"]);
    expect(await cellsOf(page, "role/teams/payments")).toEqual([
      "view:payments",
      "admin:payments",
      "view:payments",
      "edit:payments",
    ]);

    await page.getByLabel("Search").fill("  TEAMS  search ");
    expect(await principals(page)).toEqual(["role/teams/search"]);
    await page.getByLabel("Search").fill("");
    await page.getByLabel("Level").selectOption("cluster-admin");
    expect(await cellsOf(page, "role/sre/on-call")).toEqual([
      "filtered out",
      "cluster-admin",
      expect.stringContaining("cluster-admin"),
      "none",
    ]);
    await page.getByLabel("Owner").selectOption("other");
    await page.getByLabel("Cluster", { exact: true }).selectOption("staging");
    expect(await principals(page)).toEqual(["account 111122223333", "role/legacy-ci"]);
    await page.getByLabel("Search").fill("nobody");
    expect(await page.getByRole("tabpanel").textContent()).toBe("Nothing matches.");
  });

  test("each tab shows its part", async () => {
    const page = await open(url);
    for (const [tab, text] of Object.entries({
      Workloads: "pod:payments/api",
      Expiring: "lanyard/access.incident",
      "Not granted": "No allow rule permits cluster-admin",
      Findings: "UnmanagedAdmin",
      Drift: "was deleted by",
      Clusters: "aws-auth",
    })) {
      await showTab(page, tab);
      expect(await page.getByRole("tabpanel").textContent()).toContain(text);
      await picture(page, tab);
    }
  });

  test("the keyboard reaches the search, a cell, its details and the tabs", async () => {
    const page = await open(url);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("/");
    await page.keyboard.type("role/teams");
    await press("Tab", "Tab", "Tab", "Tab");
    expect(await focused(page)).toBe("view:payments");
    await press("ArrowRight", "ArrowDown");
    expect(await focused(page)).toBe("admin:search");
    await press("Enter");
    expect(await page.getByRole("dialog").textContent()).toContain("tag lanyard/access/dev");
    await picture(page, "details");
    await press("Escape");
    expect(await focused(page)).toBe("admin:search");
    await press("/", "Shift+Tab", "ArrowRight");
    expect(await page.getByRole("tab", { selected: true }).textContent()).toBe("Workloads 2");
  });

  test.each([
    ["light", "rgb(245, 246, 248)"],
    ["dark", "rgb(15, 18, 23)"],
  ])("it follows a %s system, and fits a phone", async (colorScheme, background) => {
    const page = await open(url, { colorScheme });
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe(background);
    await picture(page, colorScheme);
    await page.setViewportSize({ width: 390, height: 800 });
    expect(await scrollsSideways(page)).toBe(false);
    await picture(page, `phone-${colorScheme}`);
  });

  test("its policy refuses markup made from text, and any request", async () => {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.goto(url);
    await expect(page.evaluate(() => Object.assign(document.body, { innerHTML: "<b>" }))).rejects.toThrow(
      "TrustedHTML",
    );
    await expect(page.evaluate(() => fetch("data:,x"))).rejects.toThrow("Failed to fetch");
  });

  test("a cluster that cannot be read shows as unknown, never as empty", async () => {
    world.cluster("staging").reachable = false;
    world.sandbox.fail(({ action, input }) => action === "DescribeCluster" && input.name === "dev", {
      code: "AccessDeniedException",
      status: 403,
    });
    const page = await open(await writeReport(world), { colorScheme: "dark" });
    expect(await cellsOf(page, "role/nodes/general")).toEqual(["node:linux", "node:linux", "node:linux", "unknown"]);
    expect(await page.locator("thead .unknown").allTextContents()).toEqual(["unknown", "partly unknown"]);
    expect(await page.locator("#gaps").textContent()).toContain("staging is partly unknown");
    expect(await page.locator("dd").nth(2).textContent()).toMatch(/^\d+\+$/);
    await picture(page, "unknown");
  });
});

async function worldWithRows(rowsByCluster) {
  const world = await aWorld({}, { deployed: false });
  for (const [name, rows] of Object.entries(rowsByCluster)) {
    await world.createCluster(name, { mode: "CONFIG_MAP" });
    world.editAwsAuth(name, { mapRoles: JSON.stringify(rows) });
  }
  return world;
}

test("hostile names stay text, and cannot reorder or stretch the page", async () => {
  const names = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    '"><img src=x onerror=alert(1)>',
    "&lt;b&gt; $& $` {{x}}",
    "__proto__",
    "管理者 🙂",
    "w".repeat(300),
  ];
  const rows = [...names, "nimda\u202Eadmin"].map((name) => ({ rolearn: name, username: name, groups: [name] }));
  const page = await open(await writeWithBuiltCommand(await worldWithRows({ constructor: rows })));
  const wordFor = (name) => (name.includes(" ") ? `group:"${name}"` : `group:${name}`);
  for (const name of names) expect(await cellsOf(page, name)).toEqual([expect.stringContaining(wordFor(name))]);
  expect(await principals(page)).toContain("nimda\\u202eadmin");
  expect(await page.locator("script, img, b").count()).toBe(2);
  expect(await scrollsSideways(page)).toBe(false);
  await picture(page, "hostile");

  await page.getByLabel("Search").fill("</script>");
  await page.locator(".matrix button").click();
  expect(await page.locator("#subject").textContent()).toBe(`${names[0]} on constructor`);
});

test("5,000 grants are laid out a page at a time, and all of them are searched", async () => {
  const rowsOn = (cluster) =>
    Array.from({ length: 1000 }, (_, index) => index)
      .filter((index) => (index + cluster) % 2 === 0)
      .map((index) => ({
        rolearn: `arn:aws:iam::111122223333:role/team-${String(index).padStart(3, "0")}`,
        username: "member",
        groups: [`lanyard:${["view", "edit", "admin"][(index + cluster) % 3]}:ns-${index}`],
      }));
  const fleet = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`cluster-${index}`, rowsOn(index)]));
  const page = await open(await writeWithBuiltCommand(await worldWithRows(fleet)));
  expect(await page.getByRole("tab", { selected: true }).textContent()).toBe("Access 5,000");
  expect(await page.locator("#count").textContent()).toBe("First 100 of 1,000 principals");
  await picture(page, "large");

  await page.getByLabel("Search").fill("ns-999");
  expect(await principals(page)).toEqual(["role/team-999"]);
  await page.getByLabel("Search").fill("");
  for (const rows of [400, 1000]) {
    await page.locator("#more").click();
    expect(await page.locator("tbody tr").count()).toBe(rows);
  }
  expect(await page.locator(".matrix .chip").count()).toBe(5000);
});
