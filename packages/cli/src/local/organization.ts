/** Puts into the sandbox the organization that the file names, with what its StackSet would do there. */

import { parseArn } from "@lanyard/core";
import type { StackSet, Target } from "@lanyard/deployment";
import { Organization, type Sandbox } from "@lanyard/sandbox";

/** Whoever the file says may list it is its management account. Its root has the letters that its units' ids do. */
function organizationFor({ config, account }: Target): Organization {
  const { id = "", units = [], listRole = "" } = config.organization ?? {};
  const root = `r-${units[0]?.split("-")[1] ?? "ab12"}`;
  const organization = new Organization({ id, root, managementAccount: parseArn(listRole)?.account ?? account });
  organization.place(account, root);
  for (const unit of units) if (unit !== root) organization.addUnit(unit);
  return organization;
}

/** Calls `enrol` for each account that the StackSet reaches, now and whenever one is moved. */
export function provisionStackSet(
  sandbox: Sandbox,
  target: Target,
  stackSet: StackSet,
  enrol: (account: string) => void,
): void {
  sandbox.organization ??= organizationFor(target);
  const { organization } = sandbox;
  const { units = [organization.root], excluded } = stackSet;
  const deployTo = (account: string) => {
    const isTargeted = organization.ancestorsOf(account).some((unit) => units.includes(unit));
    if (isTargeted && ![organization.managementAccount, ...excluded].includes(account)) enrol(account);
  };
  organization.onPlaced = deployTo;
  for (const account of organization.accounts.keys()) deployTo(account);
}
