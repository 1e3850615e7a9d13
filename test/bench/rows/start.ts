import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { FUNCTIONS } from "@lanyard/deployment";
import { atMost, fact, median, timed } from "../../support/bench/figures.ts";
import { bundleOf, startFunction } from "../../support/bench/lambda.ts";
import { range } from "../../support/large-fleet.ts";
import { ROOT } from "../../support/manual.ts";
import { World } from "../../support/world.ts";

export default async function start() {
  const figures = [];
  const world = await World.start();
  for (const name of FUNCTIONS) {
    const times = [];
    for (const _ of range(5)) {
      const { startTime, stop } = await startFunction(world, name);
      times.push(startTime);
      await stop();
    }
    figures.push(
      atMost(
        `Bundle of \`${name}\``,
        Math.ceil(statSync(await bundleOf(name)).size / 1024),
        name === "reconcile" ? 1536 : 1024,
        " KiB",
      ),
      fact(`Starting Node and loading \`${name}\``, Math.round(median(times)), " ms"),
    );
  }
  world.close();

  const node = (...args) => timed(() => execFileSync(process.execPath, args));
  const [bare, help] = [[], []];
  for (const _ of range(31)) {
    bare.push(await node("-e", ""));
    help.push(await node(join(ROOT, "dist/lanyard.js"), "--help"));
  }
  figures.push(
    fact("A bare `node`", Math.round(median(bare)), " ms"),
    fact("`lanyard --help`", Math.round(median(help)), " ms"),
    atMost("`lanyard --help` over a bare `node`", median(help) / median(bare), 2, "×"),
  );
  return { figures };
}
