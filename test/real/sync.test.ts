import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { IAM } from "@aws-sdk/client-iam";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/manual.ts";
import { startSandbox } from "../support/real/sandbox-command.ts";

const LANYARD = join(ROOT, "dist/lanyard.js");
const CONFIG = `
version: 1
accounts: [{ id: "444455556666" }]
iam: { mode: enforce, users: { auditor: {} } }
`;

test("with --no-events the built command's plan and sync do the work, and reach an enrolled account", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "lanyard-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, "lanyard.yaml"), CONFIG);
  const { endpoint } = await startSandbox(`node "${LANYARD}" sandbox --no-events --config lanyard.yaml`, { cwd });
  const env = { ...process.env, AWS_ENDPOINT_URL: endpoint };
  const lanyard = (command) => promisify(execFile)(process.execPath, [LANYARD, command], { cwd, env });

  await expect(lanyard("plan")).rejects.toMatchObject({ code: 2, stdout: expect.stringContaining("auditor") });
  await lanyard("sync");
  await lanyard("plan");
  expect((await new IAM({ endpoint }).getUser({ UserName: "auditor" })).User.Path).toBe("/lanyard/");
});
