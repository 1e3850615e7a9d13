/** The access that Lanyard granted, and no longer keeps up, when an account is suspended or departs. */

import { parseArn, shortPrincipal } from "@lanyard/core";
import { formatSelector, formatWord } from "@lanyard/core/requests";
import { inParallel } from "../async.ts";
import { type ClusterRecord, knownClusters } from "../state/fleet.ts";
import { readLiveClaims } from "../state/items.ts";
import type { Store } from "../state/table.ts";

/** A finding is also an event and a line of history, so its size has a bound. */
const MOST_NAMED = 20;

export interface GrantedAccess {
  cluster: ClusterRecord;
  /** Its ARN. */
  principal: string;
  /** Absent if Lanyard could not read the principal when it granted this. */
  principalId?: string;
  word: string;
}

/** From the claims, since a suspended account cannot be read. */
export async function readGrantedAccess(store: Store): Promise<GrantedAccess[]> {
  const lists = await inParallel(await knownClusters(store), async (cluster) =>
    (await readLiveClaims(store, cluster.arn)).flatMap(({ key, principal, grants }) =>
      grants.map(({ word }) => ({
        cluster,
        principal: principal?.arn ?? key,
        principalId: principal?.id,
        word: formatWord(word),
      })),
    ),
  );
  return lists.flat();
}

/** On the account's clusters, and for its principals on any other. */
export const accessOf = (account: string, granted: GrantedAccess[]): GrantedAccess[] =>
  granted.filter(({ cluster, principal }) => cluster.account === account || parseArn(principal)?.account === account);

export function describeLeftBehind(access: GrantedAccess[]): string {
  const lines = access.map(({ cluster: { account, region, name }, principal, word }) => {
    const who = `${parseArn(principal)?.account}:${shortPrincipal(principal)}`;
    return `${who} has ${word} on ${formatSelector({ account, region, name })}`;
  });
  const distinct = [...new Set(lines)].sort();
  if (distinct.length === 0) return "It leaves no access behind.";
  const more = distinct.length - MOST_NAMED;
  const rest = more > 0 ? `; and ${more} more, which \`lanyard status\` lists` : "";
  return `Left behind: ${distinct.slice(0, MOST_NAMED).join("; ")}${rest}.`;
}
