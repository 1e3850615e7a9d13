/** A principal has only one identity in a cluster, so a new mapping can hide another, or be hidden by it. */

import { conflict, pending, type Verdict, withoutPath } from "@lanyard/core";
import { type Row, sameRow } from "@lanyard/core/documents";
import {
  claimsOfKind,
  entryComparison,
  entryFor,
  rowComparison,
  rowFor,
  rowKey,
  signsIn,
  usernameFor,
} from "@lanyard/core/plan";
import { grantsHeldBy } from "@lanyard/core/policy";
import type { Grant } from "@lanyard/core/requests";
import { observe } from "../converge/converge.ts";
import { Blocked } from "../errors.ts";
import type { AwsAuthDocument } from "../kubernetes/aws-auth.ts";
import type { ClusterContext } from "./context.ts";
import type { Grantee } from "./grantee.ts";
import { boundUsers } from "./kinds/binding.ts";
import type { EntryKind } from "./kinds/entry.ts";
import type { KindContext } from "./kinds/kind.ts";
import { foreignRows, rowsToReplace } from "./kinds/row.ts";

/** `served`: someone else's mapping already does the job, as EKS's own do for managed nodes. */
export type Obstacle = Verdict | "served" | undefined;

async function othersRows({ api }: KindContext, grantee: Grantee) {
  const key = rowKey(grantee.principal.arn);
  const claim = claimsOfKind<Row>(grantee.claims, "row").find((one) => one.key === key);
  const document = await api.awsAuth();
  return { others: foreignRows(document, key, claim), all: document.rowsFor(key), document };
}

/** Whether someone else's row stands where Lanyard's would go. A failed read is left for the row's own to report. */
export const rowIsTaken = (context: KindContext, grantee: Grantee): Promise<boolean> =>
  othersRows(context, grantee).then(
    ({ others }) => others.length > 0 && !context.pass.adoption,
    () => false,
  );

/** Listed once for each reading of aws-auth. */
const usersBound = new WeakMap<AwsAuthDocument, Promise<Map<string, string>>>();

/** mapAccounts signs a role in under its ARN. A mapping renames it, which ends what is bound to that name. */
async function wouldRename({ api }: KindContext, { principal, claims }: Grantee, grants: Grant[]): Promise<Obstacle> {
  const document = await api.awsAuth();
  const name = withoutPath(principal.arn);
  const isRenamed = document.admitsAccount(principal.account) && usernameFor(principal.arn, grants) !== name;
  if (!isRenamed || grantsHeldBy(principal, claims).some(signsIn)) {
    return undefined;
  }
  const listing = usersBound.get(document) ?? boundUsers(api.kube);
  usersBound.set(document, listing);
  const binding = (await listing).get(name);
  const message = `mapAccounts signs it in as ${name}, which the binding ${binding} names. A mapping would rename it.`;
  return binding ? conflict("WouldLoseBinding", message) : undefined;
}

/** What someone else's entry makes of any row for the principal, if there is such an entry. */
async function overridingEntry(
  context: ClusterContext,
  { principal: { arn }, claims }: Grantee,
  grants: Grant[],
): Promise<Obstacle> {
  const entry = await observe(context.kinds.entry, arn);
  if (entry.state === "unknown") throw new Blocked(entry.problem);
  const claimed = claimsOfKind(claims, "entry").some((claim) => claim.key === arn);
  if (entry.state === "absent" || (claimed && entry.mark?.deployment === context.pass.runtime.deployment))
    return undefined;
  if (entryComparison.usable?.(entry.spec, entryFor(arn, grants))) return "served";
  return conflict("ShadowedByEntry", `Someone else's access entry for ${arn} overrides any row.`);
}

/** Throws when it cannot be known. */
export async function obstacleToEntry(context: ClusterContext, grantee: Grantee, grants: Grant[]): Promise<Obstacle> {
  if (!context.cluster.hasAwsAuth || !context.cluster.hasKubernetes) return undefined;
  const last = (await othersRows(context, grantee)).others.at(-1);
  if (!last) return wouldRename(context, grantee, grants);
  if (rowComparison.usable?.(last, rowFor(grantee.principal.arn, grants))) {
    return (await overridingEntry(context, grantee, grants)) ?? "served";
  }
  return conflict("WouldShadowRow", `aws-auth has someone else's row for ${last.arn}, which an entry would override.`);
}

function describeOthersRows(arn: string, rows: Row[]): string {
  const found = `aws-auth has someone else's row for ${arn}`;
  if (rows.every((row) => sameRow(row, rows[0] ?? row))) return `${found}.`;
  const listed = rows.map(({ username, groups }) => `${username || "no username"} in [${groups.join(", ")}]`);
  return `${found}, and of its rows only the last counts: ${listed.join("; ")}. Adopting it takes --force, which removes the others.`;
}

/** Throws when it cannot be known. */
export async function obstacleToRow(context: ClusterContext, grantee: Grantee, grants: Grant[]): Promise<Obstacle> {
  const { arn, id, type, path, account } = grantee.principal;
  // aws-auth drops the path, so it would admit a role of this name on any path, which the rule may not allow.
  if (!id && type === "role" && path !== "/" && grants.every(({ source }) => source.type !== "file")) {
    return pending("AccountNotEnrolled", `aws-auth cannot check a role's path, and Lanyard cannot reach ${account}.`);
  }
  const overridden = await overridingEntry(context, grantee, grants);
  if (overridden) return overridden;
  const { others, all, document } = await othersRows(context, grantee);
  const last = others.at(-1);
  if (!last) return wouldRename(context, grantee, grants);
  // One row, where ours would go, is left to the diff, so that it can be used or adopted.
  if (all.length === 1 && document.holdsUnderOwnKey(last)) return undefined;
  if (rowComparison.usable?.(last, rowFor(arn, grants))) return "served";
  if (rowsToReplace(context.pass, document, rowKey(arn)).length > 0) return undefined;
  return conflict("NotOwned", describeOthersRows(last.arn, all));
}

/** Someone else's entry can look as if it did the job, when it died with an earlier role of the same name. */
export function blockIfEntryIsDead(entries: EntryKind, grantee: Grantee): void {
  if (!entries.isOthersAndDead(grantee.principal)) return;
  const message = `Someone else's access entry is older than ${grantee.principal.arn}, so it no longer works.`;
  grantee.block(grantee.grants.filter(signsIn), conflict("NotOwned", message));
}
