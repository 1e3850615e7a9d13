/** What some work on the functions uses of each thing that AWS charges for. */

import { sum } from "../calls.ts";
import { byLanyard } from "../world.ts";
import { timed } from "./figures.ts";

/** As the stack sets them. */
const GIGABYTES = { route: 0.5, reconcile: 1, tick: 0.5 };

/** Dynalite counts the table's own units. Most items are in one of its indexes too. */
const COPIES = 2;

export async function metered(world, lambda, work) {
  const usage = { readUnits: 0, writeUnits: 0 };
  const undo = world.sandbox.intercept(async (call, proceed) => {
    if (call.service !== "dynamodb" || !byLanyard(call)) return proceed();
    call.input.ReturnConsumedCapacity = "TOTAL";
    let units = 1;
    try {
      const result = await proceed();
      units = Math.max(units, sum([result.ConsumedCapacity].flat().map(({ CapacityUnits }) => CapacityUnits)));
      return result;
    } finally {
      if (call.write) usage.writeUnits += COPIES * units;
      else usage.readUnits += units;
    }
  });
  const [first, printed] = [lambda.invocations.length, lambda.printedBytes];
  let duration;
  const calls = await world.callsDuring(async () => (duration = await timed(work)));
  undo();

  const invocations = lambda.invocations.slice(first);
  return {
    calls,
    duration,
    invocations,
    usage: {
      ...usage,
      requests: invocations.length,
      gbSeconds: sum(invocations.map(({ name, duration }) => (GIGABYTES[name] * duration) / 1000)),
      // Each is sent, received and deleted.
      queueRequests: 3 * sum(invocations.map(({ messages }) => messages.length)),
      events: sum(calls.map(({ action, input }) => (action === "PutEvents" ? input.Entries.length : 0))),
      logBytes: lambda.printedBytes - printed,
    },
  };
}

/** What reconcile uses while it waits for the rate limit, which the benchmark turns off. */
export const waiting = (seconds) => GIGABYTES.reconcile * Math.max(0, seconds);
