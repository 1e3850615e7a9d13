/** The tutorial, as it is written, with the built command, the `aws` CLI and kubectl. */

import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, ROOT } from "../support/manual.ts";
import { startSandbox } from "../support/real/sandbox-command.ts";

const [server, ...steps] = blocksOf("docs/tutorial.md", "sh");

test("tags become an entry and an association or are denied, and kubectl follows a grant and its revocation", async () => {
  const HOME = mkdtempSync(join(tmpdir(), "lanyard-"));
  const PATH = [join(ROOT, ".servers/aws/bin"), join(ROOT, ".servers/kubernetes/bin"), process.env.PATH].join(":");
  const options = { cwd: ROOT, env: { ...process.env, HOME, PATH, TMPDIR: HOME, AWS_PAGER: "" } };
  onTestFinished(() => rmSync(HOME, { recursive: true }));
  const { child: sandbox, endpoint } = await startSandbox(server, options);

  // `can-i` exits 1 when it answers no.
  const script = steps.join("").replace("http://127.0.0.1:4566", endpoint).replaceAll("# no", "|| true");
  const { stdout } = await promisify(execFile)("bash", ["-ec", script], options);

  expect(stdout).toMatch(/"accessEntries": \[[^\]]*role\/payments\/api"/);
  expect(stdout).toMatch(/"namespace": "payments",\s+"serviceAccount": "api"/);
  expect(stdout.match(/^(yes|no)\b/gm)).toEqual(["no", "yes", "no"]);
  expect(stdout).toMatch(/cluster-admin +denied/);
  sandbox.kill();
  expect(await once(sandbox, "exit")).toEqual([0, null]);
});
