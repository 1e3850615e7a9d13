import { UserError } from "@lanyard/core";
import { ConfigError, formatProblem } from "@lanyard/core/config";
import { DEFAULT_CONFIG, readConfig } from "../files.ts";
import { type Call, EXIT } from "../io.ts";
import { count } from "../output.ts";
import { strandedBy, warnOfStranded } from "../stranded.ts";

export default async function run(call: Call<"validate">) {
  const { io, out, options, args, connect } = call;
  if (options.cluster !== undefined) return (await import("./validate-manifests.ts")).default(call, options.cluster);
  const [[file = options.config ?? DEFAULT_CONFIG, second]] = args;
  if (second) throw new UserError("Name one configuration file, or add --cluster to check manifests.");
  try {
    const { warnings } = await readConfig(io, file);
    const stranded = options.deployed ? await strandedBy(file, connect) : undefined;
    out.json({ file, valid: !stranded?.length, errors: [], warnings, stranded });
    for (const { line, message } of warnings)
      out.line(formatProblem(file, { line, message: `warning: ${message}` }), "yellow");
    if (stranded && warnOfStranded(out, stranded)) return EXIT.error;
    out.line(`${file} is valid${warnings.length > 0 ? `, with ${count(warnings.length, "warning")}` : ""}.`);
    return EXIT.fine;
  } catch (error) {
    if (!options.json || !(error instanceof ConfigError)) throw error;
    out.json({ file, valid: false, errors: error.problems, warnings: [] });
    return EXIT.error;
  }
}
