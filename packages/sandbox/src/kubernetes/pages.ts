import { randomUUID } from "node:crypto";
import type { Clock } from "../clock.ts";
import { refuse } from "../service.ts";
import type { KubeObject } from "./objects.ts";

const LIFETIME = 300_000;

interface Snapshot {
  items: KubeObject[];
  resourceVersion: string;
}

/** Lists in pages. Every page shows the objects as they were at the first, until etcd would have compacted them. */
export class Pages {
  readonly #rest = new Map<string, Snapshot & { expires: number }>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Every `continue` token given out so far now gets 410. */
  expire(): void {
    this.#rest.clear();
  }

  pageOf(query: URLSearchParams, takeSnapshot: () => Snapshot) {
    const now = this.#clock.now();
    for (const [token, { expires }] of this.#rest) if (expires <= now) this.#rest.delete(token);
    const token = query.get("continue");
    const { items, resourceVersion, expires } = token
      ? (this.#rest.get(token) ?? refuse("Expired", "The provided continue parameter is too old", 410))
      : { ...takeSnapshot(), expires: now + LIFETIME };
    const limit = Number(query.get("limit")) || items.length;
    const next = limit < items.length ? randomUUID() : undefined;
    if (next) this.#rest.set(next, { items: items.slice(limit), resourceVersion, expires });
    return { metadata: { resourceVersion, continue: next }, items: items.slice(0, limit) };
  }
}
