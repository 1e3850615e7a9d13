import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");

test("the warning that a first install leaves out is of no package but the one that SST never loads for Lanyard", () => {
  const takesNode20 = (range) => range.split("||").some((part) => Number(/\d+/.exec(part)?.[0] ?? 0) <= 20);
  const { packages } = JSON.parse(read("package-lock.json"));
  const tooNew = Object.keys(packages).filter((path) => !takesNode20(packages[path].engines?.node ?? "*"));
  expect(tooNew).toEqual(["node_modules/@aws/durable-execution-sdk-js"]);
  expect(read("scripts/install.mjs")).toContain("npm ci --loglevel=error");
});
