/** The accounts and regions that Lanyard works in. Everything asks here, and nothing reads the file's list itself. */

import type { Config } from "@lanyard/core/config";
import { watchedRegions } from "@lanyard/core/policy";

/** Where Lanyard runs, and under which configuration. */
export interface Home {
  config: Config;
  partition: string;
  account: string;
  region: string;
}

type Place = Pick<Home, "account" | "region">;

export const enrolledAccounts = ({ account, config }: Home): string[] => [
  ...new Set([account, ...config.accounts.map(({ id }) => id)]),
];

export const regionsIn = (home: Home, account: string): string[] => watchedRegions(home.config, account, home.region);

export const watchedPlaces = (home: Home): Place[] =>
  enrolledAccounts(home).flatMap((account) => regionsIn(home, account).map((region) => ({ account, region })));

export const isWatched = (home: Home, { account, region }: Place): boolean =>
  enrolledAccounts(home).includes(account) && regionsIn(home, account).includes(region);
