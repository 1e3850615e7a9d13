import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { jsonSchema } from "@lanyard/core/config";
import { DEFAULT_CONFIG } from "../files.ts";
import type { Call } from "../io.ts";
import { STARTER } from "../starter.ts";

export default async function run({ io, out, options }: Call<"init">) {
  const { config: file = DEFAULT_CONFIG, json } = options;
  const path = resolve(io.cwd, file);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, STARTER, { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
    throw new UserError(error.code === "EEXIST" ? `${file} exists already, and is left as it is.` : error.message);
  });
  await writeFile(resolve(dirname(path), "lanyard.schema.json"), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
  if (json) return out.json({ file, schema: join(dirname(file), "lanyard.schema.json") });
  out.line(`Wrote ${file}, which only observes, and lanyard.schema.json beside it for your editor.`);
  out.line("Next: edit it, then run `lanyard validate` and `lanyard plan`.");
}
