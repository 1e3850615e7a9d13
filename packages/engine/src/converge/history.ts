import type { HistoryEntry, HistoryEvent } from "@lanyard/core";
import { soleActor } from "../leads.ts";
import { appendHistory } from "../state/history.ts";
import type { Job } from "../state/jobs.ts";
import type { Store } from "../state/table.ts";

export type JobOrigin = Pick<Job, "name" | "actor" | "leads">;

/** What happened in one pass, and who led to it. */
export class History {
  /** Not recorded yet. */
  readonly entries: HistoryEntry[] = [];
  /** In a command's pass, who ran it, as STS says. */
  caller?: string;
  readonly #requesters = new Map<string, string | undefined>();
  readonly #store: Store;
  readonly #scope: string;
  readonly #jobs: JobOrigin[];

  constructor(store: Store, scope: string, jobs: JobOrigin[]) {
    this.#store = store;
    this.#scope = scope;
    this.#jobs = jobs;
  }

  add(event: HistoryEvent): void {
    this.entries.push({ ...event, scope: this.#scope, at: this.#store.now() });
  }

  /** For what must be in the history before the next call is made. */
  addNow(event: HistoryEvent): Promise<void> {
    return appendHistory(this.#store, [{ ...event, scope: this.#scope, at: this.#store.now() }]);
  }

  /** Whether an event led to this job, or to one that is for no single principal. */
  isAfterEvent(job: string): boolean {
    return this.eventsBehind(job).actor !== undefined;
  }

  /** For a job that this one leads to. */
  eventsBehind(job: string): Pick<Job, "actor" | "leads"> {
    const { actor, leads } =
      this.#jobs.find(({ name }) => name === job) ?? this.#jobs.find(({ name }) => !name.includes("/")) ?? {};
    return { actor, leads };
  }

  /** Whom the events name for any of these calls. If they name two people, it is nobody. */
  actorOf(...calls: string[]): string | undefined {
    const leads = this.#jobs.flatMap(({ leads = [] }) => leads.filter(({ about }) => calls.includes(about)));
    return soleActor(leads.map(({ actor }) => actor));
  }

  /** A request is new, changed or gone, and one of these calls would explain that. */
  noteRequester(job: string, statusId: string, calls: string[]): void {
    this.#requesters.set(`${job} ${statusId}`, this.actorOf(...calls));
  }

  /** Who changed every one of these requests. */
  requesterOf(job: string, statusIds: string[]): string | undefined {
    return soleActor(statusIds.map((id) => this.#requesters.get(`${job} ${id}`)));
  }
}
