/** Reads AWS Organizations. One call at a time, since its rate limit is low and the whole organization shares it. */

import {
  type Account,
  DescribeOrganizationCommand,
  OrganizationsClient,
  paginateListAccounts,
  paginateListAccountsForParent,
  paginateListOrganizationalUnitsForParent,
} from "@aws-sdk/client-organizations";
import { iamRegion } from "@lanyard/core";
import type { Organization } from "@lanyard/core/config";
import { type Home, parentsIn } from "../accounts.ts";
import { fromPages } from "../async.ts";
import { verdictOf } from "../errors.ts";
import type { Aws } from "./clients.ts";

export interface ListedAccount {
  name: string;
  /** As Organizations has it, such as `ACTIVE`. */
  state: string;
  /** Which of the file's units it was found below, or else the organization's id. */
  parent: string;
  isManagement: boolean;
}

export interface Listing {
  /** By id. */
  accounts: Map<string, ListedAccount>;
  /** Why a unit could not be listed, by its id. With any, an account that was not found is unknown. */
  failures: Map<string, string>;
}

async function listBelow(client: OrganizationsClient, ParentId: string): Promise<Account[]> {
  const accounts = await fromPages(paginateListAccountsForParent({ client }, { ParentId }), (page) => page.Accounts);
  const pages = paginateListOrganizationalUnitsForParent({ client }, { ParentId });
  for (const { Id = "" } of await fromPages(pages, (page) => page.OrganizationalUnits)) {
    accounts.push(...(await listBelow(client, Id)));
  }
  return accounts;
}

/** One unit's failure hides no other's accounts. */
export async function listOrganization(aws: Aws, home: Home, organization: Organization): Promise<Listing> {
  const { id, listRole } = organization;
  const region = home.partition === "aws-cn" ? "cn-northwest-1" : iamRegion(home.partition);
  const client = listRole
    ? aws.clientAs(OrganizationsClient, listRole, region)
    : aws.client(OrganizationsClient, home.account, region);
  const { accounts, failures }: Listing = { accounts: new Map(), failures: new Map() };
  const orFailure = <T>(parent: string, read: Promise<T>) =>
    read.catch((error) => void failures.set(parent, verdictOf(error).message));

  const described = await orFailure(id, client.send(new DescribeOrganizationCommand()));
  const { Id: actual, MasterAccountId } = described?.Organization ?? {};
  if (described && actual !== id) failures.set(id, `${listRole ?? `Account ${home.account}`} is in ${actual}.`);
  for (const parent of failures.size > 0 ? [] : parentsIn(organization)) {
    const reading =
      parent === id
        ? fromPages(paginateListAccounts({ client }, {}), (page) => page.Accounts)
        : listBelow(client, parent);
    for (const { Id = "", Name = "", State, Status } of (await orFailure(parent, reading)) ?? []) {
      accounts.set(Id, { name: Name, state: State ?? Status ?? "", parent, isManagement: Id === MasterAccountId });
    }
  }
  return { accounts, failures };
}
