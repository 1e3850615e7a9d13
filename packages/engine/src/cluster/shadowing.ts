/** A principal has only one identity in a cluster, so a new mapping can hide another, or be hidden by it. */

import { conflict, pending, type Verdict, withoutPath } from "@lanyard/core";
import type { Row } from "@lanyard/core/documents";
import { entryComparison, entryFor, rowComparison, rowFor, rowKey, signsIn, usernameFor } from "@lanyard/core/plan";
import { grantsHeldBy } from "@lanyard/core/policy";
import type { Grant } from "@lanyard/core/requests";
import { Blocked } from "../errors.ts";
import { boundUsers } from "../kinds/objects.ts";
import { foreignRows } from "../kinds/row.ts";
import type { AuthDocument } from "../kubernetes/aws-auth.ts";
import { observe } from "../pass/converge.ts";
import { claimsOf } from "../state/records.ts";
import type { Site } from "./site.ts";
import type { Want } from "./want.ts";

/** `served`: someone else's mapping already does the job, as EKS's own do for managed nodes. */
export type Obstacle = Verdict | "served" | undefined;

async function othersRows(site: Site, want: Want) {
  const key = rowKey(want.principal.arn);
  const claim = claimsOf<Row>(want.claims, "row").find((one) => one.key === key);
  const document = await site.reads.awsAuth();
  return { others: foreignRows(document, key, claim), all: document.rowsFor(key), document };
}

/** Whether someone else's row stands where Lanyard's would go. A failed read is left for the row's own to report. */
export const rowIsTaken = (site: Site, want: Want): Promise<boolean> =>
  othersRows(site, want).then(
    ({ others }) => others.length > 0 && !site.pass.adoption,
    () => false,
  );

/** Listed once for each reading of aws-auth. */
const usersBound = new WeakMap<AuthDocument, Promise<Map<string, string>>>();

/** mapAccounts signs a role in under its ARN. A mapping renames it, which ends what is bound to that name. */
async function wouldRename(site: Site, { principal, claims }: Want, grants: Grant[]): Promise<Obstacle> {
  const document = await site.reads.awsAuth();
  const name = withoutPath(principal.arn);
  const isRenamed = document.admitsAccount(principal.account) && usernameFor(principal.arn, grants) !== name;
  if (!isRenamed || grantsHeldBy(principal, claims).some(signsIn)) {
    return undefined;
  }
  const listing = usersBound.get(document) ?? boundUsers(site.kube);
  usersBound.set(document, listing);
  const binding = (await listing).get(name);
  const message = `mapAccounts signs it in as ${name}, which the binding ${binding} names. A mapping would rename it.`;
  return binding ? conflict("WouldLoseBinding", message) : undefined;
}

/** What someone else's entry makes of any row for the principal, if there is such an entry. */
async function overridingEntry(site: Site, { principal: { arn }, claims }: Want, grants: Grant[]): Promise<Obstacle> {
  const entry = await observe(site.kinds.entry, arn);
  if (entry.state === "unknown") throw new Blocked(entry.problem);
  const claimed = claimsOf(claims, "entry").some((claim) => claim.key === arn);
  if (entry.state === "absent" || (claimed && entry.mark?.deployment === site.pass.runtime.deployment))
    return undefined;
  if (entryComparison.usable?.(entry.spec, entryFor(arn, grants))) return "served";
  return conflict("ShadowedByEntry", `Someone else's access entry for ${arn} overrides any row.`);
}

/** Throws when it cannot be known. */
export async function obstacleToEntry(site: Site, want: Want, grants: Grant[]): Promise<Obstacle> {
  if (!site.hasAwsAuth || !site.hasKubernetes) return undefined;
  const last = (await othersRows(site, want)).others.at(-1);
  if (!last) return wouldRename(site, want, grants);
  if (rowComparison.usable?.(last, rowFor(want.principal.arn, grants))) {
    return (await overridingEntry(site, want, grants)) ?? "served";
  }
  return conflict("WouldShadowRow", `aws-auth has someone else's row for ${last.arn}, which an entry would override.`);
}

/** Throws when it cannot be known. */
export async function obstacleToRow(site: Site, want: Want, grants: Grant[]): Promise<Obstacle> {
  const { arn, id, type, path, account } = want.principal;
  // aws-auth drops the path, so it would admit a role of this name on any path, which the rule may not allow.
  if (!id && type === "role" && path !== "/" && grants.every(({ source }) => source.type !== "file")) {
    return pending("AccountNotEnrolled", `aws-auth cannot check a role's path, and Lanyard cannot reach ${account}.`);
  }
  const overridden = await overridingEntry(site, want, grants);
  if (overridden) return overridden;
  const { others, all, document } = await othersRows(site, want);
  const last = others.at(-1);
  if (!last) return wouldRename(site, want, grants);
  // One row, where ours would go, is left to the diff, so that it can be used or adopted.
  if (all.length === 1 && document.holdsUnderOwnKey(last)) return undefined;
  if (rowComparison.usable?.(last, rowFor(arn, grants))) return "served";
  return conflict("NotOwned", `aws-auth has someone else's row for ${last.arn}, and only the last row counts.`);
}

/** Someone else's entry can look as if it did the job, when it died with an earlier role of the same name. */
export function noteDeadEntry({ kinds }: Site, want: Want): void {
  if (!kinds.entry.isDead(want.principal)) return;
  const message = `Someone else's access entry is older than ${want.principal.arn}, so it no longer works. Delete it.`;
  want.block(want.grants.filter(signsIn), conflict("NotOwned", message));
}
