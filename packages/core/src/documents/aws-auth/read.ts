/** Reads aws-auth as the authenticator does. */

import { type Document, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { messageIn, mostRepeats } from "../../yaml.ts";
import { firstDifference, holdsContent, keepAsText, splitValue } from "./dialect.ts";

export type AuthKey = "mapRoles" | "mapUsers";
export const AUTH_KEYS: AuthKey[] = ["mapRoles", "mapUsers"];
export const ARN_FIELD = { mapRoles: "rolearn", mapUsers: "userarn" } as const;

export interface Row {
  /** Empty in a row that the authenticator skips. */
  arn: string;
  username: string;
  groups: string[];
}

export interface Unreadable {
  key: AuthKey | "mapAccounts";
  line: number;
  problem: string;
  /** Only one value is lost: the rest of the key works, and can be edited. */
  partly?: true;
  /** Only what follows the end of the first YAML document is lost. */
  trailing?: true;
}

export interface AwsAuth {
  mapRoles: Row[] | Unreadable;
  mapUsers: Row[] | Unreadable;
  mapAccounts: string[] | Unreadable;
  /** The first value of the wrong type in a key that parses. */
  mistake?: Unreadable;
  /** The first key that has text after its first YAML document. */
  ignored?: Unreadable;
}

export const isUnreadable = (read: object): read is Unreadable => "problem" in read;

export function describeUnreadable({ key, line, problem, partly, trailing }: Unreadable): string {
  if (trailing) return `${key} in aws-auth ends at line ${line}: ${problem}`;
  return partly
    ? `${key} in aws-auth has a mistake in the row at line ${line}: ${problem} That value counts as empty.`
    : `${key} in aws-auth does not parse at line ${line}: ${problem}`;
}

const MAX_REPEATS = 10_000;

/** The authenticator takes a value of the wrong type as empty and reads on. This notes one. */
type Note = (problem: string) => void;

interface List<T> {
  document: Document.Parsed;
  items: T[];
  mistake?: Unreadable;
  ignored?: Unreadable;
}

function parseList<T>(
  key: Unreadable["key"],
  value: string,
  read: (item: unknown, note: Note, node: unknown) => T,
): List<T> | Unreadable {
  const { text, rest } = splitValue(value);
  const lineCounter = new LineCounter();
  const options = {
    version: "1.1",
    uniqueKeys: false,
    keepSourceTokens: true,
    logLevel: "error",
    lineCounter,
  } as const;
  const document = parseDocument(text, options);
  let offset = 0;
  const unreadable = (problem: string) => ({ key, line: Math.max(1, lineCounter.linePos(offset).line), problem });

  const [error] = document.errors;
  offset = error?.pos[0] ?? 0;
  if (error) return unreadable(messageIn(error));
  const difference = firstDifference(text, rest, document);
  offset = difference?.offset ?? 0;
  if (difference) return unreadable(difference.problem);
  keepAsText(document);

  offset = text.length;
  const ignored: Unreadable | undefined = holdsContent(rest)
    ? { ...unreadable(`the authenticator reads nothing after ${rest.slice(0, 3)}.`), trailing: true }
    : undefined;
  offset = 0;

  let mistake: Unreadable | undefined;
  const note: Note = (problem) => {
    mistake ??= { ...unreadable(problem), partly: true };
  };
  try {
    if (mostRepeats(document) > MAX_REPEATS) return unreadable(`aliases expand more than ${MAX_REPEATS} times.`);
    const values: unknown = document.toJS({ maxAliasCount: -1 }) ?? "";
    if (values === "") return { document, items: [], ignored };
    if (!Array.isArray(values)) return unreadable("it is not a list.");
    const items = values.map((value, index) => {
      const node = isSeq(document.contents) && document.contents.items[index];
      offset = (isNode(node) && node.range?.[0]) || 0;
      return read(value, note, node);
    });
    return { document, items, mistake, ignored };
  } catch (failure) {
    return unreadable((failure as Error).message);
  }
}

function textIn(value: unknown, what: string, note: Note): string {
  if (typeof value === "string") return value;
  if (value !== null && value !== undefined) note(`${what} must be text.`);
  return "";
}

export function parseRows(key: AuthKey, text: string) {
  return parseList(key, text, (item, note): Row => {
    const isMapping = typeof item === "object" && !Array.isArray(item);
    if (!isMapping) note("a row must be a mapping.");
    // The authenticator sorts the names, so of `roleARN` and `rolearn` the second counts wherever it stands.
    const sorted = Object.entries((isMapping && item) || {}).sort(([a], [b]) => (a < b ? -1 : 1));
    const fields = new Map(sorted.map(([name, value]) => [name.toLowerCase(), value]));
    const groups: unknown = fields.get("groups") ?? [];
    if (!Array.isArray(groups)) note("groups must be a list.");
    return {
      arn: textIn(fields.get(ARN_FIELD[key]), ARN_FIELD[key], note),
      username: textIn(fields.get("username"), "username", note),
      groups: Array.isArray(groups) ? groups.map((group) => textIn(group, "a group", note)) : [],
    };
  });
}

export function readAwsAuth(data: Record<string, string | undefined>): AwsAuth {
  // An unquoted id keeps its leading zeros.
  const account = (item: unknown, note: Note, node: unknown) =>
    typeof item === "number" ? (isScalar(node) && node.source) || String(item) : textIn(item, "an account id", note);
  const roles = parseRows("mapRoles", data.mapRoles ?? "");
  const users = parseRows("mapUsers", data.mapUsers ?? "");
  const accounts = parseList("mapAccounts", data.mapAccounts ?? "", account);

  const itemsOf = <T>(list: List<T> | Unreadable) => (isUnreadable(list) ? list : list.items);
  const first = (fault: "mistake" | "ignored") =>
    [roles, users, accounts].flatMap((list) => (isUnreadable(list) ? [] : (list[fault] ?? []))).at(0);
  const [mistake, ignored] = [first("mistake"), first("ignored")];
  return {
    mapRoles: itemsOf(roles),
    mapUsers: itemsOf(users),
    mapAccounts: itemsOf(accounts),
    ...(mistake && { mistake }),
    ...(ignored && { ignored }),
  };
}

/** Every row that parses, roles first. */
export const readableRows = (auth: AwsAuth): Row[] =>
  AUTH_KEYS.flatMap((key) => (isUnreadable(auth[key]) ? [] : auth[key]));

const groupSet = ({ groups }: Row) => JSON.stringify([...new Set(groups)].sort());

export const sameRow = (a: Row, b: Row): boolean =>
  a.arn.toLowerCase() === b.arn.toLowerCase() && a.username === b.username && groupSet(a) === groupSet(b);
