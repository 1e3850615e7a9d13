import { ConfigError } from "@lanyard/core/config";
import { messageOf } from "@lanyard/engine/errors";
import { type Check, doctor as examine } from "@lanyard/operations/doctor";
import { connect } from "../connect.ts";
import { localConfig, readConfig } from "../files.ts";
import { type Common, EXIT, type Io } from "../io.ts";
import { count, Output } from "../output.ts";

/** What stops other commands is, for this one, a result. */
function failed(check: string, error: unknown, fix: string): Check {
  const [message = "", advice] = messageOf(error).split("\n");
  return { check, ok: false, message, fix: error instanceof ConfigError ? fix : (advice ?? fix) };
}

async function checksOf(io: Io, options: Common, out: Output): Promise<Check[]> {
  const checks: Check[] = [];
  const file = await (options.config ? readConfig(io, options.config) : localConfig(io)).catch((error) => {
    checks.push(failed("configuration", error, "Mend what `lanyard validate` reports."));
    return undefined;
  });
  try {
    const runtime = await connect(io, { ...options, config: file && options.config }, { table: "optional" });
    checks.push(...(await examine(runtime, file?.digest, (check) => out.progress(`Checking ${check}`))));
  } catch (error) {
    if (checks.length === 0 || !(error instanceof ConfigError))
      checks.push(failed("credentials", error, "Check your permissions, --profile and --region."));
  }
  return checks;
}

export default async function doctor(io: Io, options: Common) {
  const out = new Output(io);
  const checks = await checksOf(io, options, out);
  const problems = checks.filter(({ ok }) => !ok).length;
  if (options.json) {
    out.json({ ok: problems === 0, checks });
  } else {
    for (const { check, ok, message, fix } of checks) {
      out.line(`${ok ? "ok  " : "FAIL"}  ${check}: ${message}`, ok ? undefined : "red");
      if (fix) out.line(`      Fix: ${fix}`);
    }
    out.line(problems === 0 ? "All is well." : `${problems} of ${count(checks.length, "check")} failed.`, "bold");
  }
  return problems === 0 ? EXIT.fine : EXIT.error;
}
