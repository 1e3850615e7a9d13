import { formatDuration, parseArn, SECOND, UserError } from "@lanyard/core";
import { type CheckResult, type Proposal, type SelftestResult, selftest } from "@lanyard/operations/selftest";
import { type Call, EXIT } from "../io.ts";
import { count, type Output } from "../output.ts";
import { shortName } from "../present.ts";
import { redact } from "../redact.ts";
import { parseDurationFlag } from "../typed.ts";

const seconds = (duration: number) => Math.round(duration / 100) / 10;

function describeProposal(out: Output, { cluster, mapping, word, lifetime, roles, leftovers }: Proposal) {
  const name = (arn: string) => shortName(out, arn);
  const asks = `asks for ${word} on ${name(cluster)}, for at most ${formatDuration(lifetime)}`;
  return [
    "This makes IAM roles that have no permissions, and that only you may assume:",
    `  ${name(roles.expiring)} ${asks}`,
    `  ${name(roles.untagged)} ${asks}`,
    `  ${name(roles.spare)} asks for nothing, and may get an access entry that gives nothing`,
    `  ${name(roles.reserved)}, which IAM should refuse to make`,
    `Each one's ${mapping} is changed by hand, for Lanyard to repair.`,
    "It takes some minutes. All of it is removed at the end, or after Ctrl-C.",
    ...leftovers.map((arn) => `An earlier run left ${name(arn)}, which is removed first.`),
  ];
}

function printResult(out: Output, { name, ok, message, fix, duration }: CheckResult) {
  out.line(
    `${ok ? "ok  " : "FAIL"} ${`${seconds(duration)}s`.padStart(7)}  ${name}: ${message}`,
    ok ? undefined : "red",
  );
  if (fix) out.line(`              Fix: ${fix}`);
}

const presentResult = ({ checks, skipped, ...result }: SelftestResult) => ({
  ...result,
  checks: checks.map(({ name, ok, message, fix, duration }) => ({
    ...{ name, ok, seconds: seconds(duration) },
    ...{ message: redact(message), fix: fix && redact(fix) },
  })),
  skipped: skipped.map(({ name, why }) => ({ name, why: redact(why) })),
});

function summarize({ ok, checks, stopped }: SelftestResult): string {
  if (stopped) return stopped === "declined" ? "Nothing was made." : "Interrupted.";
  const failures = checks.filter((check) => !check.ok).length;
  return ok ? `All ${checks.length} checks passed.` : `${failures} of ${count(checks.length, "check")} failed.`;
}

export default async function run({ io, out, options, args: [cluster], connect }: Call<"selftest">) {
  const { yes, boundary } = options;
  const timeout = parseDurationFlag("--timeout", options.timeout);
  if (boundary && !parseArn(boundary)?.resource.startsWith("policy/"))
    throw new UserError(`--boundary "${boundary}" is not a managed policy's ARN.`);

  const interruption = new AbortController();
  function interrupt() {
    if (!interruption.signal.aborted) out.warn("Stopping, and cleaning up.");
    interruption.abort();
  }
  const result = await selftest(await connect({ longestWait: timeout }), cluster, {
    ...{ timeout, boundary, signal: interruption.signal },
    async confirm(proposal) {
      for (const line of describeProposal(out, proposal)) out.warn(line);
      if (!yes && !io.ask) throw new UserError("There is no terminal to ask on. Pass --yes to go ahead.");
      const isConfirmed = yes || /^y(es)?$/i.test((await io.ask?.("Go ahead? [y/N] "))?.trim() ?? "");
      // Until now, Ctrl-C could simply end the process.
      if (isConfirmed) io.onInterrupt?.(interrupt);
      return isConfirmed;
    },
    progress: (name, waited) => out.progress(`Checking ${name}: ${Math.round(waited / SECOND)}s`),
    onResult: (check) => printResult(out, check),
  });
  out.json(presentResult(result));
  if (!result.stopped) for (const { name, why } of result.skipped) out.line(`skip          ${name}: ${why}`, "dim");
  out.line(summarize(result), "bold");
  return result.ok ? EXIT.fine : EXIT.error;
}
