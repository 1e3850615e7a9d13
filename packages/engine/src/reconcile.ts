import { parseArn } from "@lanyard/core";
import { inParallel } from "./async.ts";
import { withPlacements } from "./declared/placements.ts";
import { explain, LeaseLost, messageOf } from "./errors.ts";
import { commit, drainOutbox, OUTBOX } from "./pass/commit.ts";
import { Pass } from "./pass/pass.ts";
import type { Runtime } from "./runtime.ts";
import { account } from "./scopes/account.ts";
import { cluster } from "./scopes/cluster.ts";
import { role } from "./scopes/role.ts";
import type { Scope } from "./scopes/scope.ts";
import { dueIn, finishJob, type Job, type Next, SWEEP, saveProgress, schedule } from "./state/jobs.ts";
import { acquireLease, type Lease } from "./state/lease.ts";

/** No new batch is begun with less time than this left. */
const WIND_DOWN = 45_000;
const FIRST_RETRY = 1000;
const LONGEST_RETRY = 300_000;

/** The subject of the finding that a whole pass failed. */
const HEALTH = "health";

function scopeOf(arn: string): Scope {
  const { service, resource } = parseArn(arn) ?? {};
  if (service === "eks") return cluster;
  return resource === "root" ? account : role;
}

/** Does a scope's due work under its lease. What is left at the deadline stays due, and the next tick queues it. */
export async function reconcile(
  runtime: Runtime,
  scope: string,
  deadline: number,
): Promise<"done" | "busy" | "paused"> {
  const placed = await withPlacements(runtime);
  do {
    const lease = await acquireLease(runtime, scope, deadline);
    if (!lease) return "busy";
    const shift = new Shift(placed, scope, lease);
    try {
      if (!(await shift.work())) return "paused";
    } catch (error) {
      if (error instanceof LeaseLost) return "paused";
      throw error;
    } finally {
      await lease.release(shift.ended);
    }
    // Whoever added work a moment ago found the lease taken, and left that work to us.
  } while ((await dueIn(runtime, scope)).length > 0);
  return "done";
}

/** One holder's time with a scope. Other jobs go first, and interrupt a sweep between its chunks. */
class Shift {
  ended = false;
  readonly #runtime: Runtime;
  readonly #scope: string;
  readonly #lease: Lease;
  #sweep?: { job: Job; pass: Pass; chunks: AsyncGenerator<string, void> };

  constructor(runtime: Runtime, scope: string, lease: Lease) {
    this.#runtime = runtime;
    this.#scope = scope;
    this.#lease = lease;
  }

  /** True when nothing is left. */
  async work(): Promise<boolean> {
    while (this.#runtime.now() < this.#lease.deadline - WIND_DOWN) {
      const due = await dueIn(this.#runtime, this.#scope);
      const jobs = due.filter(({ name }) => name !== SWEEP && name !== OUTBOX);
      const [other] = due.toSorted((a, b) => Number(b.name === OUTBOX) - Number(a.name === OUTBOX));
      if (jobs.length > 0) await this.#run(jobs, (pass) => scopeOf(this.#scope).visit(pass, jobs));
      else if (other?.name === OUTBOX) await this.#run([other], (pass) => drainOutbox(pass).then(() => [other]));
      else if (other) await this.#sweepOn(other);
      else return true;
    }
    if (this.#sweep?.job.resume) await saveProgress(this.#runtime, this.#sweep.job, this.#lease.epoch);
    return false;
  }

  async #run(jobs: Job[], visit: (pass: Pass) => Promise<Job[]>) {
    const pass = new Pass(this.#runtime, this.#scope, this.#lease, jobs);
    try {
      const handled = await visit(pass);
      await commit(pass);
      await this.#finish(pass, handled);
    } catch (error) {
      await this.#fail(pass, jobs, error);
    }
  }

  async #sweepOn(due: Job) {
    if (!this.#sweep) {
      const pass = new Pass(this.#runtime, this.#scope, this.#lease, [due]);
      this.#sweep = { job: due, pass, chunks: scopeOf(this.#scope).sweep(pass, due.resume?.after) };
    }
    const { job, pass, chunks } = this.#sweep;
    try {
      const { done, value } = await chunks.next();
      if (!done) {
        job.resume = { after: value, generation: job.resume?.generation ?? job.generation };
        return;
      }
      await commit(pass);
      await this.#finish(pass, [job]);
    } catch (error) {
      if (job.resume) await saveProgress(this.#runtime, job, this.#lease.epoch);
      await this.#fail(pass, [{ ...job, resume: undefined, generation: due.generation }], error);
    }
    this.#sweep = undefined;
  }

  async #finish(pass: Pass, jobs: Job[]) {
    this.ended = pass.ended;
    if (jobs.some(({ attempts, name }) => attempts || name === SWEEP)) await this.#reportHealth();
    const done = new Set(jobs.map(({ name }) => name));
    // Retries and alarms of parts that had no job of their own in this pass.
    const others = [...new Set([...pass.retries.keys(), ...pass.alarms.keys()])].filter((name) => !done.has(name));
    const hints = others.flatMap((name) => {
      const next = this.#next(pass, { name });
      return next ? { scope: this.#scope, name, at: next.dueAt, lane: next.lane } : [];
    });
    await schedule(this.#runtime, hints, true);
    await inParallel(jobs, (job) => finishJob(this.#runtime, job, this.#lease.epoch, this.#next(pass, job)));
  }

  #next(pass: Pass, { name, attempts = 0, revokes, lane }: Pick<Job, "name"> & Partial<Job>): Next | undefined {
    const alarm = pass.alarms.get(name);
    const wait = pass.retries.get(name);
    const retryAt = this.#runtime.now() + Math.min(FIRST_RETRY * 2 ** attempts, LONGEST_RETRY);
    if (wait && !(alarm && alarm < retryAt)) {
      return { dueAt: retryAt, lane: lane ?? "work", revokes, attempts: attempts + 1, settling: wait === "settling" };
    }
    if (alarm === undefined) return undefined;
    return name === SWEEP ? { dueAt: alarm, lane: "sweep" } : { dueAt: alarm, lane: "work", revokes: true };
  }

  /** The jobs stay, with backoff, so a failed pass needs no redelivery and holds up no other scope. */
  async #fail(failed: Pass, jobs: Job[], error: unknown) {
    this.#lease.check();
    const problem = explain(error);
    const { observer } = this.#runtime;
    observer.log("error", "A pass failed", { scope: this.#scope, reason: problem.reason, error: messageOf(error) });
    observer.count("PassFailed");
    if (jobs.some(({ revokes }) => revokes)) observer.count("FailingRevocations");

    const pass = new Pass(this.#runtime, this.#scope, this.#lease);
    // What it did before it failed still happened.
    pass.history.push(...failed.history.filter(({ type }) => type === "change"));
    pass.hints.push(...failed.hints.filter(({ scope }) => scope !== this.#scope));
    pass.cover(this.#healthSubject);
    pass.find(this.#healthSubject, this.#scope, problem);
    await commit(pass);
    for (const { name } of jobs) pass.retry(name, problem.reason === "AccessDenied" ? "later" : "settling");
    await inParallel(jobs, (job) => finishJob(this.#runtime, job, this.#lease.epoch, this.#next(pass, job)));
  }

  async #reportHealth() {
    const pass = new Pass(this.#runtime, this.#scope, this.#lease);
    pass.cover(this.#healthSubject);
    await commit(pass);
  }

  get #healthSubject() {
    return `${HEALTH} ${this.#scope}`;
  }
}
