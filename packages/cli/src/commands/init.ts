import { DEFAULT_CONFIG } from "../files.ts";
import type { Call } from "../io.ts";
import { writeStarter } from "../setup/starter-file.ts";

export default async function run({ io, out, options }: Call<"init">) {
  const { config: file = DEFAULT_CONFIG, json } = options;
  const { schema, copied } = await writeStarter(io, file);
  if (json) return out.json({ file, schema });
  out.line(`Wrote ${file}, which only observes${copied ? ", and lanyard.schema.json beside it for your editor" : ""}.`);
  out.line("Next: edit it, then run `lanyard validate` and `lanyard plan`.");
}
