// Writes lanyard.schema.json from the zod schema.

import { writeFileSync } from "node:fs";
import { jsonSchema } from "@lanyard/core/config";

writeFileSync("lanyard.schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
