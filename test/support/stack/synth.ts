/** Runs the real sst.config.ts as `sst deploy` does, but against engine.mjs, and gives the resources it would make. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { partitionOf } from "@lanyard/core";
import { build } from "esbuild";
import { afterAll } from "vitest";
import { SEALED } from "../sealed.ts";

export const ACCOUNT = "111122223333";
export const REPOSITORY = fileURLToPath(new URL("../../..", import.meta.url));
const PLATFORM = join(REPOSITORY, ".sst/platform");

const programFor = (app) => `
  import * as aws from "@pulumi/aws";
  import * as sst from "./.sst/platform/src/components";
  import { run } from "./.sst/platform/src/auto/run.ts";
  import config from ${JSON.stringify(app)};
  import { record } from "./test/support/stack/engine.mjs";
  Object.assign(globalThis, { aws, sst });
  Object.assign($app, await config.app({ stage: $app.stage }));
  await record(() => run(config.run));`;

const leftovers = [];
afterAll(() => Promise.all(leftovers.map((path) => rm(path, { recursive: true, force: true }))));

async function bundleProgram(root, stage, app) {
  // Inside the platform, so that Node finds its Pulumi.
  const outfile = join(PLATFORM, `${basename(root)}.mjs`);
  leftovers.push(outfile);
  const paths = { root, work: root, home: root, platform: PLATFORM };
  const globals = { $app: { stage }, $dev: false, $cli: { command: "deploy", paths, state: { version: {} } } };
  await build({
    stdin: { contents: programFor(app), resolveDir: REPOSITORY },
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

/** An empty folder that goes when the file's tests end. */
export async function makeFolder() {
  const folder = await mkdtemp(join(tmpdir(), "lanyard-stack-"));
  leftovers.push(folder);
  return folder;
}

/** A user's project with this checkout installed. With no `file`, it has no lanyard.yaml. */
export async function makeProject(file?) {
  const root = await makeFolder();
  await mkdir(join(root, "node_modules"));
  await symlink(REPOSITORY, join(root, "node_modules/eks-lanyard"), "junction");
  if (file !== undefined) await writeFile(join(root, "lanyard.yaml"), file);
  return root;
}

async function appIn(root, args, name) {
  const own = join(root, "sst.config.ts");
  if (args) {
    const run = `new (await import("eks-lanyard/sst")).Lanyard("Lanyard", ${JSON.stringify(args)})`;
    await writeFile(own, `export default $config({ app: () => ({ name: "${name}" }), async run() { ${run}; } });`);
  }
  return existsSync(own) ? own : join(REPOSITORY, "sst.config.ts");
}

/**
 * It runs the project's own sst.config.ts, or one that gives the component `args`, or else this repository's.
 * `table` is what DynamoDB has under the stage's name already. `sandbox` holds a deployment that is there already.
 * `defaultBus` has that bus's properties, which otherwise cannot be read.
 */
export async function attempt(file, options = {}) {
  const { region = "us-east-1", stage = "production", project, args, appName = "lanyard", table, sandbox } = options;
  const root = project ?? (await makeProject(file));
  const report = join(root, "report.json");
  const settings = {
    account: ACCOUNT,
    region,
    partition: partitionOf(region),
    table,
    defaultBus: options.defaultBus,
    deployed: Boolean(sandbox),
    report,
  };
  const program = await bundleProgram(root, stage, await appIn(root, args, appName));
  // A bare environment, so that no credentials reach it.
  const env = { SYNTH: JSON.stringify(settings), AWS_EC2_METADATA_DISABLED: "true" };
  if (sandbox) Object.assign(env, SEALED, { AWS_ENDPOINT_URL: sandbox.endpoint });
  const { stderr } = await promisify(execFile)(process.execPath, [program], { env });
  return { ...JSON.parse(await readFile(report, "utf8")), warnings: stderr };
}

export async function synth(file, where = {}) {
  const graph = await attempt(file, where);
  if (graph.error) throw new Error(graph.error);
  const all = (kind) =>
    graph.resources.filter((one) => one.kind === kind).map(({ inputs, ...outputs }) => ({ ...inputs, ...outputs }));
  /** By its name in AWS, after `lanyard-production-`. */
  const one = (kind, name) => {
    const found = all(kind).filter(
      ({ name: own, eventBusName }) => own === `lanyard-production-${name}` && !eventBusName,
    );
    if (found.length !== 1) throw new Error(`There are ${found.length} of ${kind} ${name}.`);
    return found[0];
  };
  const policiesOf = (role) => {
    const { inlinePolicies, managedPolicyArns } = one("Role", role);
    return [...inlinePolicies, ...managedPolicyArns.map((arn) => all("Policy").find((policy) => policy.arn === arn))];
  };
  const statementsOf = (role) => policiesOf(role).flatMap(({ policy }) => JSON.parse(policy).Statement);
  return { ...graph, all, one, policiesOf, statementsOf };
}
