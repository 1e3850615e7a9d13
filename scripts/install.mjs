// Lets `npm start` and `npm test` work on a fresh clone, and after the lock file changes.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  // SST depends on a package that asks for Node 22, for a feature that Lanyard never loads. npm would warn of it.
  execSync("npm ci --loglevel=error", { stdio: "inherit" });
}
