import { iamRegion } from "@lanyard/core";
import { watchedRegions } from "@lanyard/core/policy";
import { eventPatterns } from "./patterns.ts";
import type { Target } from "./permissions.ts";

export interface Forward {
  name: string;
  pattern: object;
  region: string;
  /** False where EventBridge cannot do it, so that changes there wait for the sweep. */
  possible: boolean;
}

/** EventBridge forwards events between regions, but not to a region in China. */
export const forwardsBetweenRegions = (partition: string): boolean => partition !== "aws-cn";

/** The rules that an account needs for its events to reach Lanyard's bus. */
export function forwardsFrom({ config, partition, account: home, region: here }: Target, account: string): Forward[] {
  // IAM is declared only in Lanyard's own account.
  return Object.entries(eventPatterns(account === home ? config : {})).flatMap(([name, pattern]) =>
    (name === "iam" ? [iamRegion(partition)] : watchedRegions(config, account, here))
      .filter((region) => account !== home || region !== here)
      .map((region) => ({ name, pattern, region, possible: region === here || forwardsBetweenRegions(partition) })),
  );
}
