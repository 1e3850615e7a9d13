/** An organization in the sandbox. Deploying a file with `organization` makes it, its units and its StackSet. */

export const UNIT = "ou-ab12-11112222";

/** For a file: `aWorld({ organization: ORGANIZATION })`. */
export const ORGANIZATION = { id: "o-a1b2c3d4e5", units: [UNIT] };

/**
 * Moves an account, or a new one, into a unit, and gives its administrator. The StackSet enrols it unless `stack` is
 * false. Lanyard finds it at its next sweep, or within a minute of the account's first event.
 */
export function joinUnit(world, account, { unit = UNIT, stack = true } = {}) {
  const { organization } = world.sandbox;
  const { onPlaced } = organization;
  if (!stack) organization.onPlaced = undefined;
  organization.place(account, unit);
  organization.onPlaced = onPlaced;
  return world.as?.({ account });
}

/** It keeps its stack. */
export const leaveOrganization = (world, account) => world.sandbox.organization.accounts.delete(account);

export function setAccountState(world, account, state) {
  world.sandbox.organization.member(account).state = state;
}
