import type { HistoryEntry, HistoryEvent } from "@lanyard/core";
import { appendHistory } from "../state/history.ts";
import type { Job } from "../state/jobs.ts";
import type { Store } from "../state/table.ts";

/** What happened in one pass, and who led to it. */
export class History {
  /** Not recorded yet. */
  readonly entries: HistoryEntry[] = [];
  readonly #store: Store;
  readonly #scope: string;
  readonly #jobs: Pick<Job, "name" | "actor">[];

  constructor(store: Store, scope: string, jobs: Pick<Job, "name" | "actor">[]) {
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

  /** Who made the call behind this job or, failing that, behind one that is for no single principal. */
  actorFor(job: string): string | undefined {
    return (this.#jobs.find(({ name }) => name === job) ?? this.#jobs.find(({ name }) => !name.includes("/")))?.actor;
  }
}
