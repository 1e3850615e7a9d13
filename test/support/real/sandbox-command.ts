import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";

/** Runs a `lanyard sandbox` command line on a free port, until the test ends. */
export async function startSandbox(commandLine, options) {
  const child = spawn("bash", ["-c", `exec ${commandLine.trim()} --port 0`], options);
  onTestFinished(() => void child.kill());
  const { value: ready } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  expect(ready).toContain("ready");
  return { child, endpoint: /http:\/\/127\.0\.0\.1:\d+/.exec(ready)[0] };
}
