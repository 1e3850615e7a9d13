import { ConfigError } from "@lanyard/core/config";
import { type Check, doctor } from "@lanyard/operations/doctor";
import { readConfig, readLocalConfig } from "../files.ts";
import { type Call, EXIT } from "../io.ts";
import { count } from "../output.ts";

/** What stops other commands is, for this one, a result. */
function failed(check: string, error: Error, fix: string): Check {
  const [message = "", advice] = (error.message || error.name).split("\n");
  return { check, ok: false, message, fix: error instanceof ConfigError ? fix : (advice ?? fix) };
}

async function runChecks({ io, out, options, connect }: Call<"doctor">): Promise<Check[]> {
  const checks: Check[] = [];
  const file = await (options.config ? readConfig(io, options.config) : readLocalConfig(io)).catch((error) => {
    checks.push(failed("configuration", error, "Mend what `lanyard validate` reports."));
    return undefined;
  });
  try {
    const connection = await connect({ config: file && options.config, table: "optional" });
    checks.push(...(await doctor(connection, file?.digest, (check) => out.progress(`Checking ${check}`))));
  } catch (error) {
    if (checks.length === 0 || !(error instanceof ConfigError))
      checks.push(failed("credentials", error as Error, "Check your permissions, --profile and --region."));
  }
  return checks;
}

export default async function run(call: Call<"doctor">) {
  const { out } = call;
  const checks = await runChecks(call);
  const problems = checks.filter(({ ok }) => !ok).length;
  out.json({ ok: problems === 0, checks });
  for (const { check, ok, message, fix } of checks) {
    out.line(`${ok ? "ok  " : "FAIL"}  ${check}: ${message}`, ok ? undefined : "red");
    if (fix) out.line(`      Fix: ${fix}`);
  }
  out.line(problems === 0 ? "All is well." : `${problems} of ${count(checks.length, "check")} failed.`, "bold");
  return problems === 0 ? EXIT.fine : EXIT.error;
}
