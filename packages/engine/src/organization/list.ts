/** Works out the next list of accounts: from the last one, from Organizations, and from whose role can be assumed. */

import { GetCallerIdentityCommand } from "@aws-sdk/client-sts";
import type { Organization } from "@lanyard/core/config";
import { accountRoleArn } from "@lanyard/deployment";
import { accountsInFile, parentsIn } from "../accounts.ts";
import { inParallel, memoized } from "../async.ts";
import { type ListedAccount, type Listing, listOrganization } from "../aws/organizations.ts";
import type { Pass } from "../converge/pass.ts";
import { verdictOf } from "../errors.ts";
import type { AccountList } from "../state/organization.ts";
import { sweptAccounts } from "./stored.ts";

type Entry = AccountList["accounts"][string];

const SUSPENDED = ["SUSPENDED", "PENDING_CLOSURE", "CLOSED"];

/** An account that moves between two units while they are listed is in neither, so one that is missing gets a second look. */
async function listAndConfirm({ aws, runtime }: Pass, organization: Organization, last: AccountList): Promise<Listing> {
  const first = await listOrganization(aws, runtime, organization);
  const isMissing = ([id, { state }]: [string, Entry]) => state === "enrolled" && !first.accounts.has(id);
  if (first.failures.size > 0 || !Object.entries(last.accounts).some(isMissing)) return first;
  const second = await listOrganization(aws, runtime, organization);
  return { ...second, accounts: new Map([...first.accounts, ...second.accounts]) };
}

/** Nothing, once Lanyard can work in the account. */
async function whyPending({ aws, runtime }: Pass, id: string, { state, isManagement }: ListedAccount) {
  if (state !== "ACTIVE") return `Its state is ${state}.`;
  try {
    return void (await aws.sts(id, runtime.region).send(new GetCallerIdentityCommand()));
  } catch (error) {
    const note = isManagement ? " It is the management account, which no StackSet reaches." : "";
    return `${accountRoleArn(runtime, id)} cannot be assumed yet.${note} STS says: ${verdictOf(error).message}`;
  }
}

/** For one that the file no longer covers. A closed account leaves the organization, and stays out of reach. */
function stateOnLeaving({ state }: Entry, isExcepted: boolean): Entry["state"] | undefined {
  if (state === "pending") return undefined;
  if (state === "suspended" || state === "departed") return state;
  return isExcepted ? "excepted" : "departed";
}

export async function nextAccountList(pass: Pass, organization: Organization, last: AccountList) {
  const listing = await listAndConfirm(pass, organization, last);
  const isComplete = listing.failures.size === 0;
  const isExcepted = (id: string) => organization.except.includes(id);
  const swept = memoized(() => sweptAccounts(pass.runtime));
  /** What each pending account waits for. */
  const waits = new Map<string, string>();

  async function stateOf(id: string, listed: ListedAccount): Promise<Entry["state"]> {
    if (SUSPENDED.includes(listed.state)) return "suspended";
    // Once Lanyard has worked in an account, a role that fails is a failed read, and takes nothing away.
    const isKnown = last.accounts[id]?.state === "enrolled" || accountsInFile(pass.runtime).includes(id);
    const wait = isKnown || (await swept()).includes(id) ? undefined : await whyPending(pass, id, listed);
    if (wait) waits.set(id, wait);
    return wait ? "pending" : "enrolled";
  }

  const accounts: AccountList["accounts"] = {};
  for (const [id, entry] of Object.entries(last.accounts)) {
    const state = isComplete || isExcepted(id) ? stateOnLeaving(entry, isExcepted(id)) : entry.state;
    if (state) accounts[id] = { ...entry, state };
  }
  await inParallel(listing.accounts, async ([id, listed]) => {
    if (!isExcepted(id)) accounts[id] = { state: await stateOf(id, listed), parent: listed.parent };
  });
  const parents = isComplete ? parentsIn(organization) : last.parents;
  return { list: { accounts, parents, listedAt: pass.now } satisfies AccountList, listing, waits };
}
