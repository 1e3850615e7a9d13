import { setImmediate as nextTurn } from "node:timers/promises";
import { byLanyard } from "./world.ts";

/** Turns of the event loop with no new call, after which everyone is taken to be waiting. */
const STILL = 5;

/**
 * Counts round trips without a clock: it holds the functions' calls until all of them are waiting, then answers them
 * together as one round. That is exact only for calls that stay in this process, so not for Kubernetes.
 * `onCall` gets each call with the number of its round.
 */
export async function inRounds(world, work, onCall) {
  let [round, underWay, finished] = [0, 0, false];
  const held = [];
  const undo = world.sandbox.intercept(async (call, proceed) => {
    if (!byLanyard(call)) return proceed();
    await new Promise((resolve) => held.push(resolve));
    onCall(call, round);
    underWay++;
    return proceed().finally(() => underWay--);
  });
  const result = work().finally(() => (finished = true));
  for (let still = 0; !finished; ) {
    const before = held.length;
    await nextTurn();
    still = underWay === 0 && held.length === before ? still + 1 : 0;
    if (still < STILL || held.length === 0) continue;
    round++;
    still = 0;
    for (const release of held.splice(0)) release();
  }
  undo();
  return result;
}
