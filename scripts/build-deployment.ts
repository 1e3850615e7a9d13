/** What a deployment takes from the package: each function's code, and the SST component with its types. */

import { execFileSync } from "node:child_process";
import { FUNCTIONS } from "@lanyard/deployment";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { literalSchemaKeys } from "./schema-keys.ts";

/** Lambda puts credentials in the environment, so the SDK never loads its other providers. */
const withoutLazyCredentialProviders: Plugin = {
  name: "without-lazy-credential-providers",
  setup({ onResolve }) {
    onResolve({ filter: /^@(aws-sdk|smithy)\/credential-provider-/ }, ({ kind }) =>
      kind === "dynamic-import" ? { external: true } : undefined,
    );
  },
};

const FOR_NODE = {
  bundle: true,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
} satisfies BuildOptions;

/** SST's own build leaves reconcile at 1.6 MiB, over a third of it EC2 calls that it never makes. */
export async function buildFunctions(): Promise<void> {
  await build({
    ...FOR_NODE,
    entryPoints: FUNCTIONS.map((name) => `functions/${name}.ts`),
    outdir: "dist/functions",
    outExtension: { ".js": ".mjs" },
    minify: true,
    target: "es2023",
    // For the libraries that are still CommonJS.
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
    },
    plugins: [literalSchemaKeys, withoutLazyCredentialProviders],
  });
}

/** SST bundles it again into its own program, which supplies `aws`, `sst`, `$util` and `require`. */
export async function buildComponent(): Promise<void> {
  await build({ ...FOR_NODE, entryPoints: ["stacks/lanyard.ts"], outdir: "dist/sst", target: "node20" });
  // Unchecked, because SST's own types are not installed yet. `npm run test:stack` checks it.
  const flags = ["--ignoreConfig", "--noCheck", "--noResolve", "--declaration", "--emitDeclarationOnly"];
  execFileSync(process.execPath, [
    "node_modules/typescript/bin/tsc",
    ...flags,
    "--outDir",
    "dist/sst",
    "stacks/lanyard.ts",
  ]);
}
