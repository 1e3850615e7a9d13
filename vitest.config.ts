import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { SEALED as env } from "./test/support/sealed.ts";

// Compiled modules are kept between runs. They hold resolved imports, so a change to any package's exports starts afresh.
const manifests = readdirSync("packages").map((name) => readFileSync(`packages/${name}/package.json`, "utf8"));
const cacheName = createHash("sha256").update(manifests.join()).digest("hex").slice(0, 12);
const experimental = { fsModuleCache: true, fsModuleCachePath: `node_modules/.cache/vitest/${cacheName}` };

// Loading the AWS SDK again for every file would take longer than the tests.
const inProcess = { env, experimental, testTimeout: 180_000, hookTimeout: 180_000, isolate: false };
// One step with OpenTofu can take five minutes on two busy cores.
const slow = { env, testTimeout: 1_200_000, hookTimeout: 600_000, fileParallelism: false };

// Long stories, such as those with many clusters or accounts. With them `npm test` would not stay under two minutes.
const FLEET = ["test/{stories,faults}/**/*.fleet.test.ts"];

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      {
        test: {
          name: "quick",
          include: ["packages/*/test/**/*.test.ts", "test/**/*.test.ts"],
          exclude: ["test/real/**", "test/stack/**", ...FLEET],
          ...inProcess,
        },
      },
      { test: { name: "fleet", include: FLEET, ...inProcess } },
      { test: { name: "stack", include: ["test/stack/**/*.test.ts"], ...slow } },
      { test: { name: "real", include: ["test/real/**/*.test.ts"], ...slow } },
    ],
  },
});
