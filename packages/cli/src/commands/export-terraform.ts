import { DEFAULT_CONFIG } from "../files.ts";
import type { Call } from "../io.ts";
import { exportModule } from "../setup/terraform.ts";

export default async function run({ io, out, options }: Call<"exportTerraform">) {
  const { config: file = DEFAULT_CONFIG, out: folder, json } = options;
  const files = await exportModule(io, out, file, folder);
  if (json) return out.json({ out: folder, files });
  out.line(`Wrote the module for ${file} to ${folder}. Its README.md shows how to call it.`);
  out.line(`Commit the two together, and export again whenever ${file} changes.`);
}
