import { randomBytes, randomInt } from "node:crypto";
import type * as sdk from "@aws-sdk/client-organizations";
import { type Call, pageOf, partitionOf, refuse, type Service } from "../service.ts";
import { Organization } from "./organization.ts";

const REGIONS: Record<string, string> = { aws: "us-east-1", "aws-cn": "cn-northwest-1", "aws-us-gov": "us-gov-west-1" };
const PAGE_SIZE = 20;

const randomId = (length: number) => randomBytes(length / 2).toString("hex");

/** AWS may give an empty page that is not the last, so the first one here always is. */
function paged<T>(field: string, items: T[], { NextToken, MaxResults = PAGE_SIZE }: sdk.ListAccountsRequest) {
  if (MaxResults < 1 || MaxResults > PAGE_SIZE) refuse("InvalidInputException", "MaxResults must be from 1 to 20.");
  if (NextToken === undefined && items.length > 0) return { [field]: [], NextToken: "0" };
  const { page, next } = pageOf(items, NextToken, MaxResults);
  return { [field]: page, NextToken: next };
}

export function organizationsService(cloud: { organization?: Organization }): Service {
  const deny = () => refuse("AccessDeniedException", "You don't have permissions to access this resource.");

  function asMember({ account, region }: Call): Organization {
    const served = REGIONS[partitionOf(region)];
    if (region !== served) refuse("InvalidSignatureException", `Credential should be scoped to the region ${served}.`);
    return cloud.organization?.accounts.has(account)
      ? cloud.organization
      : refuse("AWSOrganizationsNotInUseException", "Your account is not a member of an organization.");
  }
  const asManagement = (call: Call) => (asMember(call).managementAccount === call.account ? asMember(call) : deny());
  const asReader = (call: Call) =>
    asMember(call).delegatedAdministrators.has(call.account) ? asMember(call) : asManagement(call);

  /** Without `Status`, which AWS has retired. */
  const accountsIn = ({ accounts }: Organization, only?: string) =>
    [...accounts].flatMap(([Id, { name, parent, state }]) =>
      only && parent !== only ? [] : { Id, Name: name, State: state },
    );
  const describe = ({ id, managementAccount }: Organization) => ({
    Organization: { Id: id, MasterAccountId: managementAccount, FeatureSet: "ALL" },
  });
  function leavable(call: Call, id = "") {
    const organization = asManagement(call);
    if (id === organization.managementAccount)
      refuse("ConstraintViolationException", "The management account cannot be removed or closed.");
    return organization.member(id);
  }

  return {
    protocol: "json",
    operations: {
      CreateOrganization(_input: object, { account }: Call) {
        if (cloud.organization) refuse("AlreadyInOrganizationException", "The sandbox holds one organization.");
        const ids = { id: `o-${randomId(10)}`, root: `r-${randomId(4)}` };
        cloud.organization = new Organization({ ...ids, managementAccount: account });
        return describe(cloud.organization);
      },
      DescribeOrganization: (_input: object, call: Call) => describe(asMember(call)),
      ListRoots: (_input: object, call: Call) => ({ Roots: [{ Id: asReader(call).root, Name: "Root" }] }),
      ListAccounts: (input: sdk.ListAccountsRequest, call: Call) =>
        paged("Accounts", accountsIn(asReader(call)), input),

      ListAccountsForParent(input: sdk.ListAccountsForParentRequest, call: Call) {
        const organization = asReader(call);
        return paged("Accounts", accountsIn(organization, organization.parent(input.ParentId)), input);
      },
      ListOrganizationalUnitsForParent(input: sdk.ListOrganizationalUnitsForParentRequest, call: Call) {
        const organization = asReader(call);
        const id = organization.parent(input.ParentId);
        const units = [...organization.units].flatMap(([Id, { name, parent }]) =>
          parent === id ? { Id, Name: name } : [],
        );
        return paged("OrganizationalUnits", units, input);
      },
      CreateOrganizationalUnit({ ParentId = "", Name }: sdk.CreateOrganizationalUnitRequest, call: Call) {
        const organization = asManagement(call);
        const Id = `ou-${organization.root.slice("r-".length)}-${randomId(8)}`;
        organization.addUnit(Id, ParentId, Name);
        return { OrganizationalUnit: { Id, Name } };
      },
      CreateAccount({ AccountName }: sdk.CreateAccountRequest, call: Call) {
        const [organization, AccountId] = [asManagement(call), String(randomInt(10 ** 11, 10 ** 12))];
        organization.place(AccountId, organization.root, AccountName);
        return { CreateAccountStatus: { Id: `car-${randomId(8)}`, AccountName, AccountId, State: "SUCCEEDED" } };
      },
      MoveAccount({ AccountId = "", SourceParentId, DestinationParentId }: sdk.MoveAccountRequest, call: Call) {
        const organization = asManagement(call);
        if (
          organization.member(AccountId).parent !== organization.parent(SourceParentId, "SourceParentNotFoundException")
        )
          refuse("AccountNotFoundException", `There is no account ${AccountId} in ${SourceParentId}.`);
        organization.place(AccountId, organization.parent(DestinationParentId, "DestinationParentNotFoundException"));
      },
      CloseAccount({ AccountId }: sdk.CloseAccountRequest, call: Call) {
        leavable(call, AccountId).state = "CLOSED";
      },
      RemoveAccountFromOrganization({ AccountId = "" }: sdk.RemoveAccountFromOrganizationRequest, call: Call) {
        leavable(call, AccountId);
        asManagement(call).accounts.delete(AccountId);
      },
      RegisterDelegatedAdministrator({ AccountId = "" }: sdk.RegisterDelegatedAdministratorRequest, call: Call) {
        asManagement(call).member(AccountId);
        asManagement(call).delegatedAdministrators.add(AccountId);
      },
    },
  };
}
