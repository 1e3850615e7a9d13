/** Adds a recording, for a release that stores anything differently: npx tsx test/stories/upgrade/formats/record.ts <version> */

import { writeFileSync } from "node:fs";
import { createOneOfEverything, ONE_OF_EVERYTHING } from "../../../support/one-of-everything.ts";
import { record } from "../../../support/recording.ts";
import { World } from "../../../support/world.ts";

const [version] = process.argv.slice(2);
if (!version) throw new Error("Name the version to record.");
const world = await createOneOfEverything(await World.start(ONE_OF_EVERYTHING));
// An old recording stands for tables that are in use, so it is never replaced.
writeFileSync(new URL(`${version}.jsonl`, import.meta.url), await record(world), { flag: "wx" });
world.close();
