/** `npm run simulate` */

import { availableParallelism } from "node:os";
import { Command } from "commander";
import { answerTasks, isWorker, runInWorkers, wholeNumber } from "../support/faults/workers.ts";

const { count, first, workers, replay, shrink, wire } = new Command("npm run simulate --")
  .option("--count <n>", "how many histories", wholeNumber, 10_000)
  .option("--first <seed>", "the first seed; the rest count up from it", wholeNumber, 1)
  .option("--workers <n>", "how many processes", wholeNumber, availableParallelism())
  .option("--replay <seed>", "play one history, printing each action, fault and write", wholeNumber)
  .option("--shrink", "with --replay: first find the smallest history that fails in the same way")
  .option("--wire", "encode every call, and keep the table in dynalite")
  .parse()
  .opts();

async function playSeed(simulation, seed) {
  let history = simulation.historyOf(seed);
  const failure =
    shrink &&
    (await simulation.play(history, { wire }).then(
      () => undefined,
      (error) => error,
    ));
  if (failure) history = (await simulation.shrink(seed, failure, { wire })) ?? history;
  if (replay) console.log(JSON.stringify(history));
  return simulation.play(history, { wire, log: replay && console.log }).then(
    (tally) => ({ tally }),
    (error) => ({ failure: error.check ? error.message : error.stack }),
  );
}

async function playAll() {
  const seeds = replay ? [replay] : Array.from({ length: count }, (_, index) => first + index);
  const started = Date.now();
  const totals = {};
  let [played, failed] = [0, 0];
  await runInWorkers(seeds, workers, (seed, { tally = {}, failure }) => {
    for (const [what, times] of Object.entries(tally)) totals[what] = (totals[what] ?? 0) + times;
    if (failure) console.log(`Seed ${seed} fails. ${failure}`);
    failed += Number(Boolean(failure));
    if (++played % 100 === 0 || played === seeds.length)
      console.log(
        `${played} of ${seeds.length} played, ${failed} failed, ${Math.round((Date.now() - started) / 1000)} s`,
      );
  });
  const lines = Object.entries(totals).map(([what, times]) => `${what} ${times}`);
  if (!replay) console.log(`In those that passed: ${lines.sort().join(", ")}`);
  if (failed > 0 && !replay) console.log("To see one: npm run simulate -- --replay <seed> --shrink");
  process.exitCode = Number(failed > 0);
}

// Only the workers load Lanyard, with an environment that reaches nothing real.
if (isWorker) answerTasks(playSeed.bind(null, await import("./simulation/play.ts")));
else await playAll();
