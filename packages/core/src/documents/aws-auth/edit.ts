/** Changes rows by splicing the text, so that everything else keeps its bytes. */

import { Document, isCollection, isNode, isPair, isSeq, visit, type YAMLSeq } from "yaml";
import { sameData } from "../../digest.ts";
import { holdsContent, splitValue } from "./dialect.ts";
import { ARN_FIELD, type AuthKey, describeUnreadable, isUnreadable, parseRows, type Row, sameRow } from "./read.ts";

/** Without `from` it adds a row, and without `to` it removes one. */
export interface RowEdit {
  from?: Row;
  to?: Row;
}

/** The edit would have changed more than it was meant to, so there is nothing to send. */
export class UnsafeEdit extends Error {}

type Splice = { start: number; end: number; text: string };
/** By position in the list: the row that replaces it, or nothing. */
type Replacements = Map<number, Row | undefined>;

const fieldsOf = (key: AuthKey, { arn, username, groups }: Row) => ({ [ARN_FIELD[key]]: arn, username, groups });

/** The authenticator's parser breaks a line at some of these and refuses the rest, which would unmap everyone. */
const escaped = (text: string) =>
  text.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

function blockRow(key: AuthKey, row: Row): string {
  const document = new Document([fieldsOf(key, row)], { version: "1.1" });
  visit(document, {
    Scalar(_key, node) {
      if (!/^\w[!-~]*$/.test(String(node.value))) node.type = "QUOTE_DOUBLE";
    },
  });
  return escaped(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, directives: false }));
}

export function editRows(key: AuthKey, value: string, edits: RowEdit[]): string {
  const { bom, text, rest } = splitValue(value);
  const before = parseRows(key, value);
  if (isUnreadable(before)) throw new UnsafeEdit(describeUnreadable(before));

  const replaced: Replacements = new Map();
  for (const { from, to } of edits) {
    if (!from) continue;
    const index = before.items.findIndex((row, at) => !replaced.has(at) && sameRow(row, from));
    if (index < 0) throw new UnsafeEdit(`${key} has no such row for ${from.arn}.`);
    replaced.set(index, to);
  }
  const added = edits.flatMap(({ from, to }) => (!from && to) || []);

  const list = before.document.contents;
  const splices =
    isSeq(list) && list.flow && list.items.length > 0
      ? flowSplices(key, text, list, replaced, added)
      : blockSplices(key, text, before.document, replaced, added);
  const spliced = splices
    .toSorted((a, b) => b.start - a.start)
    .reduce((result, splice) => result.slice(0, splice.start) + splice.text + result.slice(splice.end), text);
  // With nothing before it, a closing marker would open a document, or be an error.
  const edited = bom + spliced + (rest && !holdsContent(spliced) && !/^---/m.test(spliced) ? "[]\n" : "") + rest;

  const kept = before.items.flatMap((row, index) => (replaced.has(index) ? (replaced.get(index) ?? []) : row));
  const after = parseRows(key, edited);
  if (isUnreadable(after) || !sameData(after.items, [...kept, ...added])) {
    throw new UnsafeEdit(`${key} cannot be edited without changing other rows. Do they refer to this one by an alias?`);
  }
  return edited;
}

/** Where a node's last value ends. A block collection's own range also takes in the comments after it. */
function contentEnd(node: unknown): number {
  if (isPair(node)) return Math.max(contentEnd(node.key), contentEnd(node.value));
  if (isCollection(node) && !node.flow) return contentEnd(node.items.at(-1));
  return (isNode(node) && node.range?.[1]) || 0;
}

function blockSplices(key: AuthKey, text: string, document: Document.Parsed, replaced: Replacements, added: Row[]) {
  const list = document.contents;
  const token = isSeq(list) && list.srcToken?.type === "block-seq" ? list.srcToken : undefined;
  const dashes = token?.items.flatMap(({ start }) => start.find(({ type }) => type === "seq-item-ind") ?? []) ?? [];
  const lineStart = (offset: number) => text.lastIndexOf("\n", offset) + 1;
  const lineEnd = (offset: number) => text.indexOf("\n", offset - 1) + 1 || text.length;
  const spans = dashes.map(({ offset }, index) => ({
    start: lineStart(offset),
    end: lineEnd(Math.max(offset + 1, contentEnd(isSeq(list) && list.items[index]))),
  }));

  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const indent = " ".repeat(token?.indent ?? 0);
  const render = (row: Row) =>
    blockRow(key, row)
      .replace(/^(?=.)/gm, indent)
      .replaceAll("\n", newline);

  const splices = spans.flatMap((span, index): Splice[] => {
    const row = replaced.get(index);
    return replaced.has(index) ? [{ ...span, text: row ? render(row) : "" }] : [];
  });
  if (added.length === 0) return splices;

  // With no rows, they take the place of whatever stood for none: `[]`, `""` or `null`.
  const [start = text.length, end = start] = spans.length > 0 ? [spans.at(-1)?.end] : (list?.range ?? []);
  const onOwnLine = start === 0 || text[start - 1] === "\n" || replaced.has(spans.length - 1);
  return [...splices, { start, end, text: (onOwnLine ? "" : newline) + added.map(render).join("") }];
}

function flowSplices(key: AuthKey, text: string, list: YAMLSeq, replaced: Replacements, added: Row[]): Splice[] {
  const parts = list.srcToken?.type === "flow-collection" ? list.srcToken.items : [];
  const commaBefore = (index: number) => parts[index]?.start.find(({ type }) => type === "comma")?.offset;
  const render = (row: Row) => escaped(JSON.stringify(fieldsOf(key, row)));
  const splices: Splice[] = [];
  let staying = 0;
  for (const [index, node] of list.items.entries()) {
    const [start = 0, end = 0] = (isNode(node) && node.range) || [];
    const row = replaced.get(index);
    const goes = replaced.has(index) && !row;
    if (replaced.has(index)) splices.push({ start, end, text: row ? render(row) : "" });
    const comma = commaBefore(index);
    if (comma !== undefined && (goes || staying === 0)) splices.push({ start: comma, end: comma + 1, text: "" });
    if (!goes) staying++;
  }
  const trailing = commaBefore(list.items.length);
  if (trailing !== undefined && staying === 0) splices.push({ start: trailing, end: trailing + 1, text: "" });
  if (added.length === 0) return splices;

  const close = text.lastIndexOf("]", (list.range?.[1] ?? 0) - 1);
  const separator = staying > 0 && trailing === undefined ? "," : "";
  return [...splices, { start: close, end: close, text: separator + added.map(render).join(",") }];
}
