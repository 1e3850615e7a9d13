import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { blocksOf, ROOT } from "../manual.ts";

export const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd })).stdout;

/** `npm run test:real` has just built it. Gives its path. */
export const packInto = async (directory) =>
  join(
    directory,
    (await run(ROOT, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", directory)).trim(),
  );

/** The README's commands for one way of deploying, without their comments. */
export const readmeSteps = (way) =>
  blocksOf("README.md", "sh")
    .find((block) => block.includes(`lanyard init ${way}`))
    .trim()
    .split("\n")
    .map((line) => line.replace(/ +#.*/, ""));
