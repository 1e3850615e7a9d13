/** Tries a deployment from end to end, with roles that are made for the purpose and removed again. */

import { formatOrigin } from "@lanyard/core/config";
import { formatWord } from "@lanyard/core/requests";
import { type ClusterContext, messageOf, verdictOf } from "@lanyard/engine";
import { type Connection, RUNTIME } from "../connection.ts";
import { openClusterByName } from "../resolve.ts";
import { ASSUMPTIONS } from "./assumptions.ts";
import { mappingNoun } from "./mapping.ts";
import { assertDeployed, assertEnforced, findRequest, planRoles } from "./prepare.ts";
import { findLeftoverRoles, removeRole, type TestRole } from "./roles.ts";
import { type Check, Failure, type Run, Skipped } from "./run.ts";
import { STEPS } from "./steps.ts";

export interface CheckResult {
  name: string;
  ok: boolean;
  message: string;
  fix?: string;
  /** How long it took. */
  duration: number;
}

/** What will be made and done, to be said before anything is. Roles and the cluster are ARNs. */
export interface Proposal {
  cluster: string;
  /** What maps a role into this cluster. */
  mapping: string;
  word: string;
  lifetime: number;
  roles: Record<keyof Run["roles"], string>;
  leftovers: string[];
}

export interface SelftestOptions {
  /** For each step. */
  timeout: number;
  /** The ARN of a permissions boundary for the roles. */
  boundary?: string;
  /** Stops the checks. The cleanup still runs. */
  signal: AbortSignal;
  confirm(proposal: Proposal): Promise<boolean>;
  progress(name: string, waited: number): void;
  onResult(result: CheckResult): void;
}

export interface SelftestResult {
  ok: boolean;
  checks: CheckResult[];
  /** These neither passed nor failed. */
  skipped: { name: string; why: string }[];
  stopped?: "declined" | "interrupted";
}

const SEE_PERMISSIONS = "The call was refused to you, not to Lanyard. The selftest guide lists what you need.";

/** Keeps the results, and tells each as it comes. */
class Results {
  readonly checks: CheckResult[] = [];
  readonly skipped: SelftestResult["skipped"] = [];
  readonly passed = new Map<string, number>();
  readonly #now: () => number;
  readonly #options: SelftestOptions;

  constructor(now: () => number, options: SelftestOptions) {
    this.#now = now;
    this.#options = options;
  }

  async record(name: string, check: () => ReturnType<Check["run"]> | string): Promise<boolean> {
    const start = this.#now();
    this.#options.progress(name, 0);
    try {
      const seen = await check();
      const { message, since } = typeof seen === "string" ? { message: seen, since: start } : seen;
      this.passed.set(name, this.#add({ name, ok: true, message }, since));
    } catch (error) {
      if (error instanceof Skipped) this.skipped.push({ name, why: error.message });
      else if (error === this.#options.signal.reason) this.skipped.push({ name, why: "It was interrupted." });
      else this.#add({ name, ok: false, message: messageOf(error), fix: fixFor(error) }, start);
    }
    return this.passed.has(name);
  }

  #add(outcome: Omit<CheckResult, "duration">, since: number): number {
    const result = { ...outcome, duration: this.#now() - since };
    this.checks.push(result);
    this.#options.onResult(result);
    return result.duration;
  }

  end(stopped?: SelftestResult["stopped"]): SelftestResult {
    const { checks, skipped } = this;
    return { ok: !stopped && checks.every(({ ok }) => ok), checks, skipped, stopped };
  }
}

function fixFor(error: unknown): string {
  if (error instanceof Failure) return error.fix;
  return verdictOf(error).reason === "AccessDenied" ? SEE_PERMISSIONS : "Check your connection, and run it again.";
}

/** One role that cannot be removed does not keep the others. */
async function removeRoles({ [RUNTIME]: runtime }: Connection, roles: TestRole[]): Promise<string> {
  const left: string[] = [];
  for (const role of roles) {
    // Lanyard may be writing aws-auth at the same moment.
    await removeRole(runtime, role)
      .catch(() => removeRole(runtime, role))
      .catch((error) => left.push(`${role.name} is left: ${messageOf(error)}`));
  }
  if (left.length === 0) return `Removed ${roles.length} roles, with their access.`;
  throw new Failure(left.join(" "), "Run selftest again, which removes what is left.");
}

async function runChecks(run: Run, results: Results, { progress }: SelftestOptions) {
  for (const check of [...STEPS, ...ASSUMPTIONS]) {
    await results.record(check.name, () => {
      run.signal.throwIfAborted();
      const missing = check.after?.find((name) => !run.passed.has(name));
      if (missing) throw new Skipped(`It needs "${missing}" to pass.`);
      return check.run({ ...run, progress: (waited) => progress(check.name, waited) });
    });
  }
}

/** `undefined` once a check has said why the test cannot run. */
async function prepare(context: ClusterContext, results: Results) {
  const { runtime } = context.pass;
  let prepared: (Pick<Run, "request" | "roles" | "tagKey" | "trust"> & { leftovers: TestRole[] }) | undefined;
  if (!(await results.record("deployment", () => assertDeployed(runtime)))) return undefined;
  if (!(await results.record("cluster", () => assertEnforced(context)))) return undefined;
  await results.record("allow rule", async () => {
    const request = await findRequest(context);
    const leftovers = await findLeftoverRoles(runtime, context.cluster.arn);
    prepared = { request, leftovers, ...(await planRoles(context, request)) };
    return `The rule at ${formatOrigin(request.rule) ?? "allow"} permits ${formatWord(request.word)}.`;
  });
  return prepared;
}

export async function selftest(connection: Connection, cluster: string, options: SelftestOptions) {
  const runtime = connection[RUNTIME];
  const context = await openClusterByName(runtime, cluster);
  const results = new Results(runtime.now, options);
  const prepared = await prepare(context, results);
  if (!prepared) return results.end();

  const { request, roles, leftovers } = prepared;
  const { expiring, untagged, spare, reserved } = roles;
  const isConfirmed = await options.confirm({
    ...{ cluster: context.cluster.arn, mapping: mappingNoun(context), lifetime: request.lifetime },
    ...{ word: formatWord(request.word), leftovers: leftovers.map(({ arn }) => arn) },
    roles: { expiring: expiring.arn, untagged: untagged.arn, spare: spare.arn, reserved: reserved.arn },
  });
  if (!isConfirmed) return results.end("declined");

  if (leftovers.length > 0) await results.record("leftovers", () => removeRoles(connection, leftovers));
  const { timeout, boundary, signal } = options;
  const run: Run = {
    ...{ ...prepared, connection, runtime, context, timeout, boundary, signal, progress() {} },
    ...{ made: new Set(), seen: {}, passed: results.passed, startedAt: runtime.now() },
  };
  await runChecks(run, results, options);
  await results.record("cleanup", () => removeRoles(connection, [...run.made]));
  return results.end(signal.aborted ? "interrupted" : undefined);
}
