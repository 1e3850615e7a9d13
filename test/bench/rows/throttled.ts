import { atLeast, atMost, fact } from "../../support/bench/figures.ts";
import { bigCluster } from "../../support/bench/worlds.ts";
import { throttledSweep } from "../../support/throttled-sweep.ts";
import { MINUTE, SECOND } from "../../support/world.ts";

export default async function throttled() {
  const sweep = await throttledSweep(await bigCluster(), "big", { perCall: SECOND / 10, expiresAfter: 7 * MINUTE });
  return {
    figures: [
      atLeast("Invocations that it finished in", sweep.took ? sweep.invocations : 0, 2),
      fact("Simulated time", sweep.took / MINUTE, " min"),
      fact("EKS calls", sweep.calls),
      atMost("Those calls over two for each entry and one for each association", sweep.calls / sweep.floor, 1.1, "×"),
      atMost("Delay of an expiry that fell due meanwhile", sweep.expiryLate / SECOND, 60, " s"),
    ],
  };
}
