import { digest, type Reason } from "@lanyard/core";
import type { Claim, Desired, Mark } from "@lanyard/core/plan";
import { type Finding, firstEnd, type Status } from "@lanyard/core/requests";
import { memoized } from "../async.ts";
import type { Aws } from "../aws/clients.ts";
import { LeaseLost } from "../errors.ts";
import type { Runtime } from "../runtime.ts";
import { appendHistory, type Change, type Happening, type HistoryEntry } from "../state/history.ts";
import { type Hint, type Job, schedule } from "../state/jobs.ts";
import type { Lease } from "../state/lease.ts";
import { bySubject, claimKey, findingKey, type Records, recordsIn } from "../state/records.ts";
import { type Item, type Key, ttlAt } from "../state/table.ts";
import type { Adoption } from "./adoption.ts";

/** Outlasts several sweeps at the longest interval. */
const TOMBSTONE_LIFE = 7 * 86_400_000;

/** A role's records live with those of its account's other roles, so that the sweep reads them all at once. */
export const partitionOfScope = (scope: string): string => scope.replace(/:role\/.*/, ":roles");

/**
 * One look at part of a scope. It gathers what happened, what was found and what must be looked at again, for
 * `commit` to record. Without a lease it is dry: it writes nothing anywhere, and only notes what it would have.
 */
export class Pass {
  readonly runtime: Runtime;
  readonly scope: string;
  readonly partition: string;
  readonly lease?: Lease;
  readonly aws: Aws;
  readonly now: number;
  /** A cluster's creation time. It is part of every claim's id, so that a remade cluster inherits nothing. */
  born?: number;
  /** Set when the scope has ceased to exist. */
  ended = false;
  /** Set by `lanyard adopt`. */
  adoption?: Adoption;

  readonly history: HistoryEntry[] = [];
  readonly findings = new Map<string, Map<string, Finding>>();
  /** State that must not be written before the history that explains it. */
  readonly deferred: (() => Promise<void>)[] = [];
  readonly hints: Hint[] = [];
  readonly retries = new Map<string, "settling" | "later">();
  readonly alarms = new Map<string, number>();
  /** Changes that were planned and not made, because the pass is dry or the mode is observe. */
  readonly planned: (Change & { enforced: boolean })[] = [];
  /** Every answer and finding of this pass, changed or not. */
  readonly statuses: Status[] = [];
  readonly raised: Finding[] = [];
  /** In a dry pass, the subjects for which a live one would have work. */
  readonly touched = new Set<string>();

  readonly #jobs: Job[];
  readonly #savedClaims = new Map<string, Claim>();
  #snapshot?: Map<string, Item[]>;

  constructor(runtime: Runtime, scope: string, lease?: Lease, jobs: Job[] = []) {
    this.runtime = runtime;
    this.scope = scope;
    this.partition = partitionOfScope(scope);
    this.lease = lease;
    this.aws = lease ? runtime.aws.guardedBy(lease) : runtime.aws;
    this.now = runtime.now();
    this.#jobs = jobs;
  }

  get dry(): boolean {
    return !this.lease;
  }

  /** Answers `stored` from items that were already read, instead of with a query for each subject. */
  preload(items: Item[] | Map<string, Item[]>): this {
    this.#snapshot = Array.isArray(items) ? bySubject(items) : items;
    return this;
  }

  /** A subject's records as they were when first asked for. */
  readonly stored = memoized(
    async (subject): Promise<Records> =>
      recordsIn(
        this.#snapshot
          ? (this.#snapshot.get(subject) ?? [])
          : await this.runtime.table.ofSubject(this.partition, subject),
      ),
  );

  /** A subject's claims, with what this pass has done to them. */
  async claims(subject: string): Promise<Claim[]> {
    const stored = (await this.stored(subject)).claims.filter(
      ({ kind, key }) => !this.#savedClaims.has(claimKey(kind, key)),
    );
    return [...stored, ...[...this.#savedClaims.values()].filter((claim) => claim.subject === subject)];
  }

  latest<Spec>(kind: string, key: string): Claim<Spec> | undefined {
    return this.#savedClaims.get(claimKey(kind, key)) as Claim<Spec> | undefined;
  }

  async saveClaim(claim: Claim): Promise<void> {
    const sk = claimKey(claim.kind, claim.key);
    const ttl = claim.releasedAt === undefined ? undefined : ttlAt(claim.releasedAt + TOMBSTONE_LIFE);
    await this.put({ sk, subject: claim.subject, data: claim, ttl });
    this.#savedClaims.set(sk, claim);
  }

  markFor(kind: string, key: string, desired?: Pick<Desired<unknown>, "principal" | "grants">): Mark {
    return {
      deployment: this.runtime.deployment,
      claim: digest(this.scope, this.born, kind, key),
      principalId: desired?.principal?.id,
      until: firstEnd(desired?.grants ?? []),
    };
  }

  async put(item: Omit<Item, "pk" | "fence"> & { pk?: string }): Promise<void> {
    await this.#write(item.subject, (fence) => this.runtime.table.put({ pk: this.partition, ...item, fence }));
  }

  async remove(key: Omit<Key, "pk"> & { pk?: string; subject?: string }): Promise<void> {
    await this.#write(key.subject, (fence) => this.runtime.table.delete({ pk: this.partition, ...key }, fence));
  }

  async #write(subject: string | undefined, write: (fence: number) => Promise<boolean>) {
    if (!this.lease) return void (subject && this.touched.add(subject));
    this.lease.check();
    if (!(await write(this.lease.epoch))) throw new LeaseLost(`A later holder has written in ${this.scope}.`);
  }

  isFor(job: string): boolean {
    return this.#jobs.some(({ name }) => name === job);
  }

  actorFor(subject: string): string | undefined {
    return (this.#jobs.find(({ name }) => name === subject) ?? this.#jobs.find(({ name }) => !name.includes("/")))
      ?.actor;
  }

  record(happening: Happening): void {
    this.history.push({ ...happening, scope: this.scope, at: this.runtime.now() });
  }

  /** For what must be in the history before the next call is made. */
  recordNow(happening: Happening): Promise<void> {
    return appendHistory(this.runtime, [{ ...happening, scope: this.scope, at: this.runtime.now() }]);
  }

  /** Says that this pass looked at all of a subject, so that findings it does not raise again are cleared. */
  cover(subject: string): void {
    if (!this.findings.has(subject)) this.findings.set(subject, new Map());
  }

  /** Has no effect on a subject that is not covered. */
  find(subject: string, resource: string, what: { reason: Reason; message: string; approval?: string }): void {
    const finding = {
      scope: this.scope,
      reason: what.reason,
      resource,
      message: what.message,
      approval: what.approval,
      since: this.now,
    };
    this.raised.push(finding);
    this.findings.get(subject)?.set(findingKey(subject, finding), finding);
  }

  /** Keeps a subject's earlier findings of these reasons, when what would tell could not be read. */
  async keepFindings(subject: string, ...reasons: Reason[]): Promise<void> {
    for (const finding of (await this.stored(subject)).findings.values()) {
      if (reasons.includes(finding.reason)) this.find(subject, finding.resource, finding);
    }
  }

  /** Runs a job of this scope again, with backoff. `settling`: what it waits for takes seconds. */
  retry(job: string, wait: "settling" | "later" = "later"): void {
    if (this.retries.get(job) !== "settling") this.retries.set(job, wait);
  }

  /** Runs a job of this scope again at a set time, such as an expiry. */
  alarm(job: string, at: number | undefined): void {
    if (at !== undefined && at > this.now) this.alarms.set(job, Math.min(at, this.alarms.get(job) ?? at));
  }

  /** Gives work to a scope, this one by default, when the pass commits. */
  wake(hint: Omit<Hint, "scope"> & { scope?: string }): void {
    this.hints.push({ scope: this.scope, ...hint });
  }

  /** Gives work to this scope at once, so that it outlives a crash in the write that calls for it. */
  async wakeNow(...hints: Omit<Hint, "scope">[]): Promise<void> {
    const here = hints.map((hint) => ({ ...hint, scope: this.scope }));
    if (!this.dry) await schedule(this.runtime, here);
  }
}
