/** Who made, changed or took back each of a principal's requests, where an event shows that very edit. */

import type { Tags } from "@lanyard/core";
import type { Decision, Lookup } from "@lanyard/core/policy";
import { formatSource, type Source } from "@lanyard/core/requests";
import { membershipChanged, principalDeleted, tagWritten } from "../leads.ts";
import { type JobRecords, statusId } from "../state/items.ts";
import type { ClusterContext } from "./context.ts";

/** Tells the pass's history. A request that only time or the file has ended gets no name. */
export function noteRequesters(
  { pass: { history }, cluster }: ClusterContext,
  principalKey: string,
  lookup: Lookup,
  { answers }: Decision,
  { statuses, claims }: JobRecords,
): void {
  const principal = typeof lookup === "object" ? lookup : undefined;
  const sources = [...answers, ...claims.flatMap(({ grants }) => grants)].map(({ source }): Source => source);

  /** The calls that could have left this source as it is now. */
  function callsBehind(source: string): string[] {
    const asItIs = (holder: string, type: Source["type"], tags: Tags) => {
      const found = Object.entries(tags).find(([key]) => formatSource({ type, key }) === source);
      return tagWritten(holder, source, found?.[1]);
    };
    const via = sources.find((one) => formatSource(one) === source)?.via;
    const isMember = answers.some((answer) => formatSource(answer.source) === source);
    return [
      asItIs(cluster.name, "cluster-tag", cluster.tags),
      principal ? asItIs(principalKey, "tag", principal.tags) : principalDeleted(principalKey),
      ...(via?.type === "group" ? [membershipChanged(principalKey, via.name, isMember)] : []),
    ];
  }

  const note = (id: string, source: string) => history.noteRequester(principalKey, id, callsBehind(source));
  const current = new Map(answers.map((answer) => [statusId(answer.id), answer]));
  for (const [id, { source, until }] of current) {
    if (!statuses.has(id) || statuses.get(id)?.until !== until) note(id, formatSource(source));
  }
  for (const [id, { source }] of statuses) if (!current.has(id)) note(id, source);
}
