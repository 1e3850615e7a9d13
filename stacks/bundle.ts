/** Builds a function's code. SST's own build leaves reconcile at 1.6 MiB, over a third of it EC2 calls that it never makes. */

import { copyFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { FunctionName } from "@lanyard/deployment";
import { build, type Plugin } from "esbuild";
import { literalSchemaKeys } from "./schema-keys.ts";
import { CONFIG_FILE } from "./target.ts";

/** Lambda puts credentials in the environment, so the SDK never loads its other providers. */
const withoutLazyCredentialProviders: Plugin = {
  name: "without-lazy-credential-providers",
  setup({ onResolve }) {
    onResolve({ filter: /^@(aws-sdk|smithy)\/credential-provider-/ }, ({ kind }) =>
      kind === "dynamic-import" ? { external: true } : undefined,
    );
  },
};

/** Gives the folder, which holds `index.handler` and lanyard.yaml. */
export async function bundleFunction(name: FunctionName): Promise<string> {
  const folder = join($cli.paths.work, "bundles", name);
  await rm(folder, { recursive: true, force: true });
  await build({
    entryPoints: [join($cli.paths.root, "functions", `${name}.ts`)],
    outfile: join(folder, "index.mjs"),
    bundle: true,
    minify: true,
    platform: "node",
    format: "esm",
    target: "es2023",
    mainFields: ["module", "main"],
    // For the libraries that are still CommonJS.
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
    },
    plugins: [literalSchemaKeys, withoutLazyCredentialProviders],
  });
  await copyFile(join($cli.paths.root, CONFIG_FILE), join(folder, CONFIG_FILE));
  return folder;
}
