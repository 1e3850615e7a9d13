/** The organization's accounts, as its sweep last found them. */

import type { AccountState } from "../accounts.ts";
import { organizationScope } from "../scopes.ts";
import type { Records } from "./records.ts";
import type { Store } from "./table.ts";

export interface AccountList {
  /** By id. `parent` is the file's unit that the account was found below, or else the organization's id. */
  accounts: Record<string, { state: Exclude<AccountState, "unknown">; parent: string }>;
  /** The parents of the last listing that was complete. */
  parents: string[];
  /** When the last listing began, complete or not. */
  listedAt: number;
}

const ACCOUNTS = "accounts";

export async function readAccountList(store: Store): Promise<AccountList> {
  const item = await store.table.get<AccountList>({ pk: organizationScope(store), sk: ACCOUNTS });
  return item?.data ?? { accounts: {}, parents: [], listedAt: 0 };
}

export const saveAccountList = (records: Records, data: AccountList): Promise<void> =>
  records.put({ sk: ACCOUNTS, data });
