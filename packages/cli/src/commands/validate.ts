import { ConfigError, formatProblem } from "@lanyard/core/config";
import { DEFAULT_CONFIG, readConfig } from "../files.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { count, Output } from "../output.ts";

export default async function validate(io: Io, { config = DEFAULT_CONFIG, json }: Common, file = config) {
  const out = new Output(io);
  try {
    const { warnings } = await readConfig(io, file);
    if (json) {
      out.json({ file, valid: true, errors: [], warnings });
    } else {
      for (const { line, message } of warnings)
        out.line(formatProblem(file, { line, message: `warning: ${message}` }), "yellow");
      out.line(`${file} is valid${warnings.length > 0 ? `, with ${count(warnings.length, "warning")}` : ""}.`);
    }
    return EXIT.fine;
  } catch (error) {
    if (!json || !(error instanceof ConfigError)) throw error;
    out.json({ file, valid: false, errors: error.problems, warnings: [] });
    return EXIT.error;
  }
}
