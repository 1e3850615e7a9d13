/** Rows and entries as standing grants that give the same, or less. */

import { parsePrincipalArn, withoutPath } from "../arn.ts";
import { entryForRow } from "../documents/aws-auth/migrate.ts";
import { type Row, sameRow } from "../documents/aws-auth/read.ts";
import type { Word } from "../model.ts";
import { type EntrySpec, entryFor } from "../plan/desired/entry.ts";
import { defaultUsername } from "../plan/desired/identity.ts";
import { NODE_ROWS, rowKey } from "../plan/desired/row.ts";
import { entryWords, nodeTypeOfRow } from "../plan/desired/to-words.ts";
import { formatPrincipalRef, isOwnRole } from "../principals.ts";
import { formatWord, parseWords } from "../requests/words.ts";
import { Mistyped, orProblem } from "../typed.ts";
import type { Draft, DraftCluster } from "./draft.ts";

/** What one row or entry comes to. */
interface Reading {
  words: Word[];
  username?: string;
  /** What it gives that no word does. */
  lost: string[];
}

function refuse(why: string): never {
  throw new Mistyped(why);
}

/** As lanyard.yaml names it. Throws `Mistyped` for one that Lanyard would grant nothing. */
export function principalOf(arn: string): string {
  const principal = arn.includes(":iam::") ? parsePrincipalArn(arn) : undefined;
  if (!principal) refuse(`"${arn}" is not the ARN of an IAM role or user.`);
  if (isOwnRole(principal)) refuse("It is one of Lanyard's own roles.");
  if (principal.path.startsWith("/aws-service-role/")) refuse("It is a service-linked role, which AWS looks after.");
  return formatPrincipalRef(principal);
}

/** A space or a plus sign in a name would otherwise be read back as further words. */
export function spelt(word: Word): string {
  const text = formatWord(word);
  const read = parseWords(word.kind, text, "namespaces").map(formatWord);
  return read.length === 1 && read[0] === text ? text : refuse(`"${text}" cannot be written as one word.`);
}

function readEntry(arn: string, spec: EntrySpec): Reading {
  const { words, others } = entryWords(spec);
  const [word] = words;
  if (word?.kind !== "node") return { words, username: spec.username, lost: others };
  const usual = Object.keys(entryFor(arn, [{ source: { type: "file", key: arn }, word }]).policies);
  const lacking = usual.find((policy) => spec.policies[policy] !== "cluster");
  if (lacking) refuse(`Lanyard would add ${lacking}, which it does not have.`);
  return { words, lost: [...spec.groups, ...Object.keys(spec.policies).filter((name) => !usual.includes(name))] };
}

function readRow(row: Row, asEntry: boolean): Reading {
  if (withoutPath(row.arn) !== row.arn) refuse("aws-auth never matches a role's ARN with a path, so it gives nothing.");
  const type = nodeTypeOfRow(row);
  const usual = type && NODE_ROWS[type];
  if (type && usual) {
    const groups = row.groups.filter((group) => usual.groups.includes(group));
    if (!sameRow({ ...row, groups }, { ...row, ...usual })) refuse(`It is not the usual row of a ${type} node.`);
    return { words: [{ kind: "node", type }], lost: row.groups.filter((group) => !groups.includes(group)) };
  }
  if (!asEntry)
    return { words: row.groups.map((group) => ({ kind: "access", group })), username: row.username, lost: [] };
  const entry = entryForRow(row, row.arn);
  return "cannot" in entry ? refuse(entry.cannot) : readEntry(row.arn, entry);
}

function grantFor(draft: Draft, cluster: DraftCluster, at: { where: string }, arn: string, read: () => Reading) {
  const outcome = orProblem(() => {
    const principal = principalOf(arn);
    const { words, username, lost } = read();
    const kind = words[0]?.kind;
    if (!kind && lost.length > 0) refuse(`No word stands for ${lost.join(", ")}.`);
    if (!kind) refuse("It has no level or group, and a grant needs one. Bindings to its username keep working.");
    if (username !== username?.trim()) refuse("Its username begins or ends with a space.");
    // aws-auth takes a bare session name, which lets the caller pick any user's. EKS's entries do not, nor does the file.
    const isBare = /^[^:]*\{\{SessionName/.test(username ?? "");
    const isCustom = username && !isBare && username !== defaultUsername(arn);
    const item = draft.grant(at, cluster, principal, {
      [kind]: [...new Set(words.map(spelt))],
      username: isCustom ? username : undefined,
    });
    if (lost.length > 0) item.caveats.push(`${principal} also has ${lost.join(", ")}, which no word stands for.`);
    if (isCustom && arn.includes(":role/") && !username.includes("{{SessionName")) {
      const renamed = `${principal} would sign in as ${username}:{{SessionName}}, so that audit logs name the person.`;
      item.caveats.push(
        `${renamed} Adopting it takes --force, and bindings to the user ${username} then stop applying.`,
      );
    }
    if (username === "" || isBare) {
      const has = isBare ? `the username ${username}, with no colon before the session` : "no username";
      item.caveats.push(`${principal} has ${has}, and would get EKS's default. Adopting it takes --force.`);
    }
    return item;
  });
  if ("problem" in outcome) draft.leaveOut(at, arn || "a row", outcome.problem);
  return !("problem" in outcome);
}

/** A cluster stays on aws-auth, where its rows can be adopted as they are, unless it has entries to adopt too. */
export function grantAccess(draft: Draft, cluster: DraftCluster): void {
  const { rows, entries } = cluster;
  const granted = entries.filter((one) => grantFor(draft, cluster, one, one.arn, () => readEntry(one.arn, one.spec)));
  const onEntries = granted.length > 0;
  const overridden = new Set(entries.map(({ arn }) => rowKey(arn)));
  const last = new Map(rows.map(({ row }) => [row.arn.toLowerCase(), row]));

  const grantedRows = rows.filter(({ row, ...at }) =>
    grantFor(draft, cluster, at, row.arn, () => {
      if (overridden.has(row.arn.toLowerCase())) refuse("An access entry overrides this row.");
      if (last.get(row.arn.toLowerCase()) !== row) refuse("A later row for the same ARN overrides it.");
      return readRow(row, onEntries);
    }),
  );
  const [first] = grantedRows;
  if (!first) return;
  if (onEntries) {
    const { name } = cluster.match;
    const advice = `Run \`lanyard migrate access-entries ${name}\` before you adopt.`;
    draft.note(first, `${name} has both entries and rows, so its rows are written as entries. ${advice}`);
  } else {
    cluster.settings.backend = "aws-auth";
  }
}
