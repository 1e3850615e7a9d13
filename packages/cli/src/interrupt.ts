import type { Io } from "./io.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Long enough for a call in flight and the release of a lease. */
const LONGEST_WAIT = 15_000;

/**
 * While a command holds a lease, Ctrl-C makes it let go first. At any other time it ends the process as usual.
 * A second signal changes nothing, because `npx` passes on the one that the terminal has already sent.
 */
export function deferringSignals(): NonNullable<Io["deferExit"]> {
  const interruption = new AbortController();
  let holding = 0;

  function stopListening() {
    for (const signal of SIGNALS) process.off(signal, interrupt);
    // Dying of the signal, and not with a code, also stops a shell's loop.
    if (interruption.signal.aborted) process.kill(process.pid, interruption.signal.reason);
  }

  function interrupt(signal: NodeJS.Signals) {
    if (interruption.signal.aborted) return;
    interruption.abort(signal);
    process.stderr.write("\nStopping after the calls under way. Run the command again to finish.\n");
    setTimeout(stopListening, LONGEST_WAIT);
  }

  return async (work) => {
    // The process ends with the last lease, so it must take no more.
    if (interruption.signal.aborted) return new Promise<never>(() => {});
    if (holding++ === 0) for (const signal of SIGNALS) process.on(signal, interrupt);
    try {
      return await work(interruption.signal);
    } finally {
      if (--holding === 0) stopListening();
    }
  };
}
