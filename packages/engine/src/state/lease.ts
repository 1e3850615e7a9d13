import { setMaxListeners } from "node:events";
import type { Deadline } from "../aws/clients.ts";
import { LeaseLost } from "../errors.ts";
import type { Store } from "./table.ts";

/** How long a lease outlasts its holder's last call, so that a call still in flight lands inside it. */
const GRACE = 30_000;

/** The right to write one scope, until a deadline. */
export interface Lease extends Deadline {
  /** Grows with every holder, and fences each of its state writes. */
  epoch: number;
  deadline: number;
  /** Set when the scope no longer exists, so that the lease's own item goes too. */
  scopeIsGone?: boolean;
}

/** Does the work as the scope's only writer, or answers `busy`. */
export async function withLease<T>(
  { table, now }: Store,
  scope: string,
  deadline: number,
  work: (lease: Lease) => Promise<T>,
): Promise<T | "busy"> {
  const key = { pk: scope, sk: "lease" };
  const item = await table.update<{ epoch: number }>(
    key,
    {
      // Starting from the clock keeps epochs rising when a scope is forgotten and then comes back.
      text: "SET #heldUntil = :until, #epoch = if_not_exists(#epoch, :now) + :one",
      values: { ":until": deadline + GRACE, ":one": 1 },
    },
    { text: "attribute_not_exists(#heldUntil) OR #heldUntil <= :now", values: { ":now": now() } },
  );
  if (!item) return "busy";

  const signal = AbortSignal.timeout(Math.max(0, Math.floor(deadline - now())));
  setMaxListeners(0, signal);
  const stillMine = { text: "#epoch = :epoch", values: { ":epoch": item.epoch } };
  const lease: Lease = {
    epoch: item.epoch,
    deadline,
    signal,
    check() {
      if (now() >= deadline) throw new LeaseLost(`The lease on ${scope} ran out.`);
    },
  };
  try {
    return await work(lease);
  } finally {
    if (lease.scopeIsGone) await table.delete(key, stillMine);
    else await table.update(key, { text: "SET #heldUntil = :never", values: { ":never": 0 } }, stillMine);
  }
}
