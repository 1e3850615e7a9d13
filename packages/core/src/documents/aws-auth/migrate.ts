import { ENTRY_TYPES, type EntrySpec, LEVEL_POLICIES } from "../../plan/desired/entry.ts";
import { defaultUsername, sortedSet } from "../../plan/desired/identity.ts";
import { NODE_ROWS } from "../../plan/desired/row.ts";
import { nodeTypeOfRow } from "../../plan/desired/to-words.ts";
import type { Row } from "./read.ts";

/** An access policy stands for the first, and everyone who signs in is in the second. */
const IMPLIED = ["system:masters", "system:authenticated"];

/** The access entry that gives exactly what a row does, or why there is none. */
export function entryForRow(row: Row, principalArn: string): EntrySpec | { cannot: string } {
  const node = nodeTypeOfRow(row);
  if (node) {
    if (row.username !== NODE_ROWS[node]?.username) {
      return { cannot: `A node's entry cannot have the username ${row.username}.` };
    }
    const extra = row.groups.filter((group) => !NODE_ROWS[node]?.groups.includes(group));
    return extra.length > 0
      ? { cannot: `A node's entry cannot hold the extra group ${extra.join(", ")}.` }
      : { type: ENTRY_TYPES[node], groups: [], policies: {} };
  }
  const filled = (text: string) => text.replaceAll("{{AccountID}}", principalArn.split(":")[4] ?? "");
  const groups = sortedSet(row.groups.filter((group) => group && !IMPLIED.includes(group)).map(filled));
  const username = filled(row.username) || defaultUsername(principalArn);
  const reserved = groups.find((group) => /^(system|eks):|\{\{/.test(group));
  if (reserved) return { cannot: `An access entry cannot hold the group ${reserved}.` };
  if (/^(system|eks|aws|amazon|iam):|^[^:]*\{\{SessionName|\{\{(?!SessionName)/.test(username)) {
    return { cannot: `An access entry cannot have the username ${username}.` };
  }
  const isAdmin = row.groups.includes("system:masters");
  return {
    type: "STANDARD",
    username,
    groups,
    policies: isAdmin ? { [LEVEL_POLICIES["cluster-admin"]]: "cluster" } : {},
  };
}
