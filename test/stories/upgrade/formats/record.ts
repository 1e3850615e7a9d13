/** Adds recordings, for a release that stores anything differently: npx tsx test/stories/upgrade/formats/record.ts <version> */

import { writeFileSync } from "node:fs";
import { createOneOfEverything, ONE_OF_EVERYTHING } from "../../../support/one-of-everything.ts";
import { record } from "../../../support/recording.ts";
import { seal } from "../../../support/sealed.ts";
import { leaveUnfinishedWork, WITH_UNFINISHED_WORK } from "../../../support/unfinished-work.ts";
import { World } from "../../../support/world.ts";

const [version] = process.argv.slice(2);
if (!version) throw new Error("Name the version to record.");
seal();

async function save(folder, config, story) {
  const world = await story(await World.start(config));
  // An old recording stands for tables that are in use, so it is never replaced.
  writeFileSync(new URL(`../${folder}/${version}.jsonl`, import.meta.url), await record(world), { flag: "wx" });
  world.close();
}

await save("formats", ONE_OF_EVERYTHING, createOneOfEverything);
await save("unfinished", WITH_UNFINISHED_WORK, leaveUnfinishedWork);
