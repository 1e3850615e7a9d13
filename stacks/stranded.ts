/** Refuses a file that takes away the permission to remove access that Lanyard has made. */

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { UserError } from "@lanyard/core";
import { roleName, type Target } from "@lanyard/deployment";
import { packageFolder } from "./functions.ts";

/** Only the engine can read the table, so this asks the command. */
export async function refuseStranding(parent: $util.Resource, file: string, { stage, region }: Target): Promise<void> {
  const isDeployed = await aws.iam.getRole({ name: roleName(stage, "reconcile") }, { parent }).catch(() => false);
  if (!isDeployed) return;
  const command = [join(packageFolder(), "dist/lanyard.js"), "validate", "--deployed", "--json"];
  const where = [`--config=${file}`, `--stage=${stage}`, `--region=${region}`];
  await promisify(execFile)(process.execPath, [...command, ...where], { cwd: $cli.paths.root }).catch(
    ({ stdout, stderr, message }) => {
      // It prints a result only if it could look. A deploy that mends a broken deployment must still go through.
      if (!stdout) return console.warn(`Whether ${file} strands any access could not be checked: ${stderr || message}`);
      throw new UserError(`${stderr}To deploy anyway, and leave them, set the component's allowStranded.`);
    },
  );
}
