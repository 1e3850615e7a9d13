/** Accounts that version 0.1.0 enrolled send to the default bus, until their template is deployed again. */

import type { Target } from "@lanyard/deployment";
import type { Place } from "./placement.ts";

const statementIdOf = ({ stage }: Target, account: string) => `lanyard-${stage}-${account}`;

const otherAccounts = ({ config, account }: Target) => config.accounts.flatMap(({ id }) => (id === account ? [] : id));

/** The file's accounts that still have their statement. If that cannot be read, none is taken to have lost it. */
export async function findOnDefaultBus(parent: $util.Resource, target: Target): Promise<string[]> {
  const accounts = otherAccounts(target);
  if (accounts.length === 0) return [];
  try {
    // Through Cloud Control, because the provider's own lookup of a bus leaves out its policy.
    const bus = { typeName: "AWS::Events::EventBus", identifier: "default" };
    const { properties } = await aws.cloudcontrol.getResource(bus, { parent });
    return accounts.filter((id) => properties.includes(statementIdOf(target, id)));
  } catch (error) {
    console.warn(
      `The default bus's policy cannot be read, so it will admit every account in the file: ${error}\n` +
        "If none has the template of version 0.1.0, give the component keepOnDefaultBus: [].",
    );
    return accounts;
  }
}

export function keepOnDefaultBus(place: Place, target: Target, accounts: string[]): void {
  let previous: aws.cloudwatch.EventPermission | undefined;
  for (const id of otherAccounts(target).filter((id) => accounts.includes(id))) {
    const { name, options } = place("accept", id);
    previous = new aws.cloudwatch.EventPermission(
      name,
      { statementId: statementIdOf(target, id), principal: id, action: "events:PutEvents" },
      // In turn, because EventBridge loses concurrent changes to one policy.
      { ...options, dependsOn: previous },
    );
  }
}
