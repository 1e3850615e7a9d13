/** Runs the real sst.config.ts as `sst deploy` does, but against engine.mjs, and gives the resources it would make. */

import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { partitionOf } from "@lanyard/core";
import { build } from "esbuild";
import { afterAll } from "vitest";

export const ACCOUNT = "111122223333";
export const REPOSITORY = fileURLToPath(new URL("../../..", import.meta.url));
const PLATFORM = join(REPOSITORY, ".sst/platform");

const PROGRAM = `
  import * as aws from "@pulumi/aws";
  import * as sst from "./.sst/platform/src/components";
  import { run } from "./.sst/platform/src/auto/run.ts";
  import config from "./sst.config.ts";
  import { record } from "./test/support/stack/engine.mjs";
  Object.assign(globalThis, { aws, sst });
  Object.assign($app, await config.app({ stage: $app.stage }));
  await record(() => run(config.run));`;

const leftovers = [];
afterAll(() => Promise.all(leftovers.map((path) => rm(path, { recursive: true, force: true }))));

async function bundleProgram(root, stage) {
  // Inside the platform, so that Node finds its Pulumi.
  const outfile = join(PLATFORM, `${basename(root)}.mjs`);
  leftovers.push(outfile);
  const paths = { root, work: root, home: root, platform: PLATFORM };
  const globals = { $app: { stage }, $dev: false, $cli: { command: "deploy", paths, state: { version: {} } } };
  await build({
    stdin: { contents: PROGRAM, resolveDir: REPOSITORY },
    banner: {
      js: `import { createRequire as makeRequire } from "node:module";
        const require = makeRequire(import.meta.url), __dirname = import.meta.dirname;
        Object.assign(globalThis, ${JSON.stringify(globals)});`,
    },
    inject: [join(PLATFORM, "src/shim/run.js")],
    external: ["@pulumi/*", "@pulumiverse/*", "@aws-sdk/*", "undici", "esbuild", "archiver", "glob", "vite"],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    mainFields: ["module", "main"],
    logLevel: "error",
  });
  return outfile;
}

/** With no `file`, the project has no lanyard.yaml. */
export async function attempt(file, { region = "us-east-1", stage = "production" } = {}) {
  const root = await mkdtemp(join(tmpdir(), "lanyard-stack-"));
  leftovers.push(root);
  await symlink(join(REPOSITORY, "functions"), join(root, "functions"), "junction");
  if (file !== undefined) await writeFile(join(root, "lanyard.yaml"), file);
  const report = join(root, "report.json");
  const settings = {
    account: ACCOUNT,
    region,
    partition: partitionOf(region),
    report,
  };
  // A bare environment, so that no credentials reach it.
  const env = { SYNTH: JSON.stringify(settings), AWS_EC2_METADATA_DISABLED: "true" };
  const { stderr } = await promisify(execFile)(process.execPath, [await bundleProgram(root, stage)], { env });
  return { ...JSON.parse(await readFile(report, "utf8")), warnings: stderr };
}

export async function synth(file, where = {}) {
  const graph = await attempt(file, where);
  if (graph.error) throw new Error(graph.error);
  const all = (kind) =>
    graph.resources.filter((one) => one.kind === kind).map(({ inputs, ...outputs }) => ({ ...inputs, ...outputs }));
  /** By its name in AWS, after `lanyard-production-`. */
  const one = (kind, name) => {
    const found = all(kind).filter((resource) => resource.name === `lanyard-production-${name}`);
    if (found.length !== 1) throw new Error(`There are ${found.length} of ${kind} ${name}.`);
    return found[0];
  };
  const statementsOf = (role) => one("Role", role).inlinePolicies.flatMap(({ policy }) => JSON.parse(policy).Statement);
  return { ...graph, all, one, statementsOf };
}
