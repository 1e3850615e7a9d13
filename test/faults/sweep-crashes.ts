/** `npm run test:crashes` */

import { availableParallelism } from "node:os";
import { Command } from "commander";
import { answerTasks, isWorker, runInWorkers, wholeNumber } from "../support/faults/workers.ts";
import { STORIES } from "./crashes/stories.ts";

const program = new Command("npm run test:crashes --")
  .option("--story <text>", "only the stories whose names hold this", "")
  .option("--every <n>", "only one in this many of each story's crashes", wholeNumber, 1)
  .option("--workers <n>", "how many processes", wholeNumber, availableParallelism())
  .parse();
const { story: wanted, every, workers } = program.opts();

async function perform({ crashesIn, survive }, task) {
  if (typeof task === "string") return crashesIn(task);
  return survive(task).catch((error) => error.message);
}

async function sweep() {
  const stories = STORIES.map(({ name }) => name).filter((name) => name.includes(wanted));
  if (stories.length === 0) program.error(`No story's name holds "${wanted}".`);
  const started = Date.now();
  const crashes = [];
  await runInWorkers(stories, workers, (story, found) => {
    console.log(`${story}: ${found.length} crashes`);
    crashes.push(...found.filter((_, index) => index % every === 0));
  });
  let [done, failed] = [0, 0];
  await runInWorkers(crashes, workers, ({ story, when, call }, failure) => {
    if (failure) console.log(`${story}, killed ${when} ${call}:\n${failure.replace(/^/gm, "  ")}`);
    failed += Number(Boolean(failure));
    if (++done % 250 === 0 || done === crashes.length)
      console.log(
        `${done} of ${crashes.length} crashes, ${failed} failed, ${Math.round((Date.now() - started) / 1000)} s`,
      );
  });
  process.exitCode = Number(failed > 0);
}

if (isWorker) answerTasks(perform.bind(null, await import("./crashes/sweep.ts")));
else await sweep();
