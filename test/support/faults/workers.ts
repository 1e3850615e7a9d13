import { fork } from "node:child_process";
import { InvalidArgumentError } from "commander";
import { SEALED } from "../sealed.ts";

export function wholeNumber(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number, from 1.");
  return Number(text);
}

export const isWorker = process.env.LANYARD_TEST_WORKER === "true";

/** Runs this program again `count` times, and gives each task to the first worker that is free. */
export async function runInWorkers(tasks, count, onResult) {
  const left = tasks.values();
  const env = { ...process.env, ...SEALED, LANYARD_TEST_WORKER: "true", POWERTOOLS_LOG_LEVEL: "SILENT" };
  // Nearly everything that a worker allocates is garbage within a history.
  const execArgv = [...process.execArgv, "--max-semi-space-size=64"];
  const work = () =>
    new Promise((resolve, reject) => {
      const worker = fork(process.argv[1], process.argv.slice(2), { env, execArgv });
      let current;
      worker.on("message", ({ result }) => {
        if (current) onResult(current.value, result);
        current = left.next();
        if (current.done) worker.disconnect();
        else worker.send({ task: current.value });
      });
      worker.on("exit", (code) =>
        current?.done
          ? resolve()
          : reject(new Error(`A worker exited with ${code} on ${JSON.stringify(current?.value)}.`)),
      );
    });
  await Promise.all(Array.from({ length: Math.min(count, tasks.length) }, work));
}

/** A worker's side. Its first message says that it is ready. */
export function answerTasks(perform) {
  process.on("message", async ({ task }) => process.send({ result: await perform(task) }));
  process.on("disconnect", () => process.exit());
  process.send({});
}
