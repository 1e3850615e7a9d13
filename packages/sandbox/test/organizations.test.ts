import { IAM } from "@aws-sdk/client-iam";
import { Organizations } from "@aws-sdk/client-organizations";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../src/index.ts";

test("Organizations answers only whom, where and what AWS would", async () => {
  const sandbox = await Sandbox.start({ manualClock: true });
  onTestFinished(() => sandbox.close());
  const clientOf = (who = {}) => new Organizations({ ...sandbox.clientConfig(who), maxAttempts: 1 });
  const refusal = (call) => call.then(() => "none").catch(({ name }) => name);
  const management = clientOf();
  expect(await refusal(management.listRoots())).toBe("AWSOrganizationsNotInUseException");

  await management.createOrganization();
  const [{ Id: root }] = (await management.listRoots()).Roots;
  const { Id: unit } = (await management.createOrganizationalUnit({ ParentId: root, Name: "prod" })).OrganizationalUnit;
  const { AccountId } = (await management.createAccount({ AccountName: "a", Email: "a@example.com" }))
    .CreateAccountStatus;
  const move = () => management.moveAccount({ AccountId, SourceParentId: root, DestinationParentId: unit });
  await move();
  const member = clientOf({ account: AccountId });
  const calls = [
    move(),
    member.listAccounts(),
    member.describeOrganization(),
    clientOf({ region: "eu-west-1" }).listAccounts(),
    management.listAccounts({ MaxResults: 21 }),
    management.listAccountsForParent({ ParentId: "ou-ab12-00000000" }),
  ];
  expect(await Promise.all(calls.map(refusal))).toEqual([
    "AccountNotFoundException",
    "AccessDeniedException",
    "none",
    "InvalidSignatureException",
    "InvalidInputException",
    "ParentNotFoundException",
  ]);

  await management.registerDelegatedAdministrator({ AccountId, ServicePrincipal: "account.amazonaws.com" });
  const { Accounts, NextToken } = await member.listAccountsForParent({ ParentId: root });
  expect(Accounts, "a page may be empty and not the last").toEqual([]);
  const children = await member.listAccountsForParent({ ParentId: root, NextToken });
  expect(children.Accounts.map(({ Id }) => Id)).toEqual([sandbox.account]);

  await management.closeAccount({ AccountId });
  expect(await refusal(new IAM(sandbox.clientConfig({ account: AccountId })).listRoles())).toBe("AccessDenied");
});
