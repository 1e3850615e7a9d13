import { SECOND } from "@lanyard/core";

/** A rate limit that lets a second's worth of calls through at once, and can say how much of that is spent. */
export class RateLimiter {
  readonly #interval: number;
  #idleAt = 0;

  constructor(callsPerSecond: number) {
    this.#interval = SECOND / callsPerSecond;
  }

  /** How long, with no more calls, until a whole burst could go through again. */
  get backlog(): number {
    return Math.max(0, this.#idleAt - performance.now());
  }

  /** Resolves when the next call may be made. */
  async wait(): Promise<void> {
    const backlog = this.backlog + this.#interval;
    this.#idleAt = performance.now() + backlog;
    if (backlog > SECOND) await new Promise((resolve) => setTimeout(resolve, backlog - SECOND));
  }
}
