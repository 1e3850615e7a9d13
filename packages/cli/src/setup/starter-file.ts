import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { UserError } from "@lanyard/core";
import { jsonSchema } from "@lanyard/core/config";
import type { Io } from "../io.ts";
import { STARTER } from "../starter.ts";

const SCHEMA = "lanyard.schema.json";

/** With forward slashes, so that it can be written into a file that is committed. */
export const portablePath = (from: string, to: string): string => relative(from, to).replaceAll(sep, "/");

export async function writeNewFile({ cwd }: Io, file: string, text: string): Promise<void> {
  const path = resolve(cwd, file);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text, { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
    throw new UserError(error.code === "EEXIST" ? `${file} exists already, and is left as it is.` : error.message);
  });
}

/** The schema in the project's own installation, which follows each upgrade. */
function installedSchema(configPath: string): string | undefined {
  const folders = createRequire(configPath).resolve.paths("eks-lanyard") ?? [];
  return folders
    .filter((folder) => configPath.startsWith(dirname(folder)))
    .map((folder) => join(folder, "eks-lanyard", SCHEMA))
    .find((path) => existsSync(path));
}

/** Gives the schema that the file points an editor to. Where Lanyard is not installed, that is a copy beside it. */
export async function writeStarter(io: Io, file: string): Promise<{ schema: string; copied: boolean }> {
  const path = resolve(io.cwd, file);
  const installed = installedSchema(path);
  const schema = installed ? portablePath(dirname(path), installed) : SCHEMA;
  await writeNewFile(io, file, `# yaml-language-server: $schema=${schema.replace(/^(?!\.)/, "./")}\n${STARTER}`);
  if (!installed) await writeFile(resolve(dirname(path), SCHEMA), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
  return { schema: join(dirname(file), schema), copied: !installed };
}

/** Gives the files that it wrote. */
export async function writeStarterIfMissing(io: Io, file: string): Promise<string[]> {
  if (existsSync(resolve(io.cwd, file))) return [];
  const { schema, copied } = await writeStarter(io, file);
  return copied ? [file, schema] : [file];
}
