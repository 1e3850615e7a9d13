import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { formatProblem } from "@lanyard/core/config";
import { terraformModule } from "@lanyard/deployment";
import { readConfig } from "../files.ts";
import type { Io } from "../io.ts";
import type { Output } from "../output.ts";
import { writeExportedFolder } from "./exported-folder.ts";
import { portablePath } from "./starter-file.ts";

/** Beside the built command. Tests run this file from its source. */
const BUILT_FUNCTIONS = new URL(
  import.meta.url.endsWith(".ts") ? "../../../../dist/functions/" : "functions/",
  import.meta.url,
);

/** Gives the paths of the module's files. */
export async function exportModule(io: Io, out: Output, file: string, folder: string): Promise<string[]> {
  const { config, warnings } = await readConfig(io, file);
  for (const warning of warnings) out.warn(formatProblem(file, warning));
  const [source, root] = [resolve(io.cwd, file), resolve(io.cwd, folder)];
  const path = portablePath(root, source);
  if (!path.startsWith("../")) {
    throw new UserError(`${folder} holds ${file}, so nothing was written. Give --out a folder of its own.`);
  }
  const files = terraformModule({
    config,
    file: { bytes: readFileSync(source), path },
    codeOf: (name) => readFileSync(new URL(`${name}.mjs`, BUILT_FUNCTIONS)),
  });
  writeExportedFolder(root, folder, files);
  return Object.keys(files);
}
