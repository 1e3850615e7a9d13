// Bundles the command, the functions and the SST component into dist/.
import { cpSync, readFileSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";
import { tsImport } from "tsx/esm/api";

const { literalSchemaKeys } = await tsImport("./schema-keys.ts", import.meta.url);
const { buildComponent, buildFunctions } = await tsImport("./build-deployment.ts", import.meta.url);
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

// The sandbox needs every operation of each SDK client. In shared chunks they would double each command's start-up.
const WITH_SANDBOX = ["demo", "sandbox"];
const sandboxApart = {
  name: "sandbox-apart",
  setup({ onResolve }) {
    onResolve({ filter: new RegExp(`^\\./commands/(${WITH_SANDBOX.join("|")})\\.ts$`) }, ({ path }) => ({
      path: `./${basename(path, ".ts")}.js`,
      external: true,
    }));
  },
};

const bundle = (entryPoints) =>
  build({
    entryPoints,
    outdir: "dist",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // Dynalite loads its own files by name, so it cannot be bundled.
    external: Object.keys(dependencies),
    banner: {
      js: 'import { createRequire as requireAt } from "node:module"; const require = requireAt(import.meta.url);',
    },
    plugins: [literalSchemaKeys, sandboxApart],
    logLevel: "warning",
  });

rmSync("dist", { recursive: true, force: true });
await bundle({ lanyard: "packages/cli/src/main.ts" });
await bundle(WITH_SANDBOX.map((name) => `packages/cli/src/commands/${name}.ts`));
// `lanyard report` reads these from beside its chunk.
cpSync("packages/cli/src/report/assets", "dist/assets", { recursive: true });
await buildFunctions();
await buildComponent();
