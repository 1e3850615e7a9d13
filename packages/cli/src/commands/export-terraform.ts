import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { anyTarget, FUNCTION_FILES, losesCleanUp } from "@lanyard/deployment";
import { DEFAULT_CONFIG, readConfig } from "../files.ts";
import type { Call } from "../io.ts";
import { exportModule } from "../setup/terraform.ts";
import { strandedBy, warnOfStranded } from "../stranded.ts";

/** Asks AWS only if the file has lost a permission that the last export had. */
async function refuseStranding({ io, out, connect }: Call<"exportTerraform">, file: string, folder: string) {
  const last = join(folder, FUNCTION_FILES.config);
  // A copy that has been edited into nonsense is the export's to report.
  const before = existsSync(resolve(io.cwd, last)) && (await readConfig(io, last).catch(() => undefined));
  if (!before || !losesCleanUp(anyTarget(before.config), anyTarget((await readConfig(io, file)).config))) return;
  const stranded = await strandedBy(file, connect).catch(({ message }) => {
    throw new UserError(
      `${file} takes away a permission to clean up, and the deployment cannot be asked whether it still needs it.\n${message}\n--force exports without asking.`,
    );
  });
  if (warnOfStranded(out, stranded))
    throw new UserError("Nothing was written. --force exports anyway, and leaves them.");
}

export default async function run(call: Call<"exportTerraform">) {
  const { io, out, options } = call;
  const { config: file = DEFAULT_CONFIG, out: folder, json } = options;
  if (!options.force) await refuseStranding(call, file, folder);
  const files = await exportModule(io, out, file, folder);
  if (json) return out.json({ out: folder, files });
  out.line(`Wrote the module for ${file} to ${folder}. Its README.md shows how to call it.`);
  out.line(`Commit the two together, and export again whenever ${file} changes.`);
}
