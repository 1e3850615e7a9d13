/** Which rows the authenticator acts on. Whatever reports, imports, adopts or moves a row asks here. */

import { withoutPath } from "../../arn.ts";
import type { Principal } from "../../model.ts";
import { AUTH_KEYS, type AuthKey, type AwsAuth, isUnreadable, type Row } from "./read.ts";

export interface ListedRow {
  key: AuthKey;
  row: Row;
}

export interface RowEffect extends ListedRow {
  /** Why it gives nothing. Absent: it gives its username and groups to the principal that it names. */
  noEffect?: string;
  /** It would give something, if another row, an entry or the authentication mode did not stand in its way. */
  overridden: boolean;
}

/** What is known beyond the ConfigMap. What is left out counts against no row. */
export interface RowContext {
  partition?: string;
  authenticationMode?: string;
  /** The principals that have an access entry, by ARN. */
  entries?: string[];
  /** What IAM has under the name in an ARN. Its path may be another. */
  lookUp?: (arn: string) => Principal | string | undefined;
}

/** Every row that parses, roles first. */
export const listedRows = (auth: AwsAuth): ListedRow[] =>
  AUTH_KEYS.flatMap((key) => (isUnreadable(auth[key]) ? [] : auth[key].map((row) => ({ key, row }))));

/** The forms in which the authenticator sees a caller, in lower case. */
const CALLER =
  /^arn:aws[a-z-]*:(iam::\d{12}:(root|(role|user(\/[!-~]+)?)\/[\w+=,.@-]+)|sts::\d{12}:federated-user\/[\w+=,.@-]+)$/;

function whyNeverMatches(typed: string, { partition, lookUp }: RowContext): string | undefined {
  const arn = typed.toLowerCase();
  if (!arn) return "It names no ARN.";
  if (arn !== arn.trim()) return "Its ARN begins or ends with a space, so it matches no one.";
  if (arn.includes(":assumed-role/")) return "aws-auth never matches a session's ARN, only its role's.";
  if (withoutPath(arn) !== arn) return "aws-auth never matches a role's ARN with a path.";
  if (!CALLER.test(arn)) {
    return arn.includes("*") ? "aws-auth has no wildcards." : "It does not hold the ARN of a role or a user.";
  }
  if (partition && !arn.startsWith(`arn:${partition}:`))
    return `Its ARN is not in the cluster's partition, ${partition}.`;
  const found = lookUp?.(arn);
  const real = typeof found === "object" && found.arn;
  return real && withoutPath(real).toLowerCase() !== arn ? `A user matches only with its path, as ${real}.` : undefined;
}

/** The authenticator takes the last row for an ARN, and tries mapRoles before mapUsers, whatever the ARN names. */
export function rowEffects<T extends ListedRow>(rows: T[], context: RowContext = {}): (T & RowEffect)[] {
  const arnOf = ({ row }: ListedRow) => row.arn.toLowerCase();
  const under = (wanted: AuthKey) => rows.filter(({ key }) => key === wanted);
  const winners = new Map([...under("mapUsers"), ...under("mapRoles")].map((one) => [arnOf(one), one]));
  const withEntry = new Set(context.entries?.map((arn) => withoutPath(arn.toLowerCase())));

  function whyOverridden(listed: T): string | undefined {
    if (context.authenticationMode === "API") return "The authentication mode is API, which ignores aws-auth.";
    if (withEntry.has(arnOf(listed))) return "An access entry overrides it.";
    const winner = winners.get(arnOf(listed));
    if (winner === listed) return undefined;
    return winner?.key === listed.key
      ? "A later row for the same ARN overrides it."
      : "A row for the same ARN under mapRoles overrides it.";
  }
  return rows.map((one) => {
    const neverMatches = whyNeverMatches(one.row.arn, context);
    const noEffect = neverMatches ?? whyOverridden(one);
    return { ...one, noEffect, overridden: noEffect !== neverMatches };
  });
}
