// Writes docs/reference/report.png from a fleet in the sandbox: npx tsx scripts/report-picture.ts
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../test/support/real/browser.ts";
import { sampleFleet } from "../test/support/sample-fleet.ts";
import { seal } from "../test/support/sealed.ts";

seal();
const [world, browser] = await Promise.all([sampleFleet(), launchChromium()]);
try {
  const { code, stderr } = await world.cli("report --out report.html");
  if (code !== 0) throw new Error(stderr);
  const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
  await page.goto(pathToFileURL(join(world.directory, "report.html")).href);
  await page.screenshot({ path: "docs/reference/report.png", fullPage: true });
} finally {
  await browser.close();
  world.close();
}
