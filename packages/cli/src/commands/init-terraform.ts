import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UserError } from "@lanyard/core";
import { DEFAULT_CONFIG } from "../files.ts";
import type { Call } from "../io.ts";
import { writeNewFile, writeStarterIfMissing } from "../setup/starter-file.ts";
import { exportModule } from "../setup/terraform.ts";

const ROOT_FILE = "lanyard.tf";
const FOLDER = "modules/lanyard";

const CALLS = `# Apart from the rest, so that the history outlives it.
module "lanyard_table" {
  source = "./${FOLDER}/table"
}

# \`npx lanyard export terraform\` writes this module again.
module "lanyard" {
  source         = "./${FOLDER}"
  existing_table = module.lanyard_table
}
`;

export default async function run({ io, out, options }: Call<"initTerraform">) {
  const { config: file = DEFAULT_CONFIG, json } = options;
  if (existsSync(resolve(io.cwd, ROOT_FILE))) {
    throw new UserError(
      `${ROOT_FILE} exists already, and is left as it is. \`lanyard export terraform\` updates the module.`,
    );
  }
  const starter = await writeStarterIfMissing(io, file);
  await exportModule(io, out, file, FOLDER);
  await writeNewFile(io, ROOT_FILE, CALLS);
  const written = [...starter, FOLDER, ROOT_FILE];
  if (json) return out.json({ written });
  out.line(`Wrote ${written.join(", ")}.`);
  out.line("Next: `terraform init`, then `terraform apply`. OpenTofu works too.");
}
