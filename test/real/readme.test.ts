/** The README's walk through the sandbox, as it is written, with the built command, the `aws` CLI and kubectl. */

import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, ROOT } from "../support/manual.ts";
import { startSandbox } from "../support/real/sandbox-command.ts";

const [, server, walk] = blocksOf("README.md", "sh");

test("a cluster and two tags become an entry and an association, and kubectl follows a grant", async () => {
  const HOME = mkdtempSync(join(tmpdir(), "lanyard-"));
  const PATH = [join(ROOT, ".servers/aws/bin"), join(ROOT, ".servers/kubernetes/bin"), process.env.PATH].join(":");
  const options = { cwd: ROOT, env: { ...process.env, HOME, PATH, TMPDIR: HOME, AWS_PAGER: "" } };
  onTestFinished(() => rmSync(HOME, { recursive: true }));
  const { child: sandbox, endpoint } = await startSandbox(server, options);

  // `can-i` exits 1 when it answers no.
  const script = walk.replace("http://127.0.0.1:4566", endpoint).replace("# no", "|| true");
  const { stdout } = await promisify(execFile)("bash", ["-ec", script], options);

  expect(stdout).toMatch(/"accessEntries": \[[^\]]*role\/payments\/api"/);
  expect(stdout).toMatch(/"namespace": "payments",\s+"serviceAccount": "api"/);
  expect(stdout.match(/^(yes|no)\b/gm)).toEqual(["no", "yes"]);
  sandbox.kill();
  expect(await once(sandbox, "exit")).toEqual([0, null]);
});
