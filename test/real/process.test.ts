/** What only a process of its own can show: pipes and signals. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addEntry } from "../support/access.ts";
import { ROOT } from "../support/manual.ts";
import { aWorld } from "../support/world.ts";

function start(world, command) {
  const env = { ...process.env, AWS_ENDPOINT_URL: world.sandbox.endpoint };
  const args = [join(ROOT, "dist/lanyard.js"), ...command.split(" ")];
  const child = spawn(process.execPath, args, { cwd: world.directory, env });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

test("a closed pipe leaves the exit code as it is", async () => {
  const world = await aWorld();
  await world.createCluster("prod");
  await addEntry(world, await world.createRole("dev"), "View");
  for (const [command, code] of [
    ["revoke dev prod", 1],
    ["status", 0],
  ]) {
    const child = start(world, command);
    child.stdout.destroy();
    child.stderr.destroy();
    expect(await once(child, "exit")).toEqual([code, null]);
  }
});

test.for(["SIGINT", "SIGTERM"])("sync lets go of its lease on %s, even if that comes twice", async (signal) => {
  const world = await aWorld();
  await world.createCluster("prod");
  await world.createRole("dev", { "lanyard/access/prod": "view" });
  await world.settle();
  const child = start(world, "sync");
  const stop = world.sandbox.intercept(async ({ action }, proceed) => {
    if (action !== "DescribeAccessEntry") return proceed();
    stop();
    child.kill(signal);
    await once(child.stderr, "data");
    child.kill(signal);
    return proceed();
  });
  expect(await once(child, "exit")).toEqual([null, signal]);

  await world.untagRole("dev", "lanyard/access/prod");
  await world.drain();
  expect(world.levelOf("prod", "dev")).toBeUndefined();
});
