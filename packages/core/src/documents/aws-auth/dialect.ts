/**
 * The authenticator's YAML parser is older than ours. Where the two differ, a key can look sound while it maps no one,
 * or be broken by an edit that looks safe. So text that they would not read alike counts as unreadable.
 */

import { type Document, isCollection, isMap, isNode, isScalar, type Node, type Pair, visit } from "yaml";

export interface Difference {
  offset: number;
  problem: string;
}

/** It breaks a line at some of these, a lone carriage return among them, and refuses the rest. */
const STRAY = /(?![\t\n]|\r\n)[\p{Cc}\u2028\u2029\ufffe\uffff]|^\ufeff/mu;
/** It skips a value that is blank or two backticks, without parsing it. */
const SKIPPED = /^\s*(``\s*)?$/;
const DOCUMENT_MARKER = /^(---|\.\.\.)(?=\s|$)/gm;
/** A line that is not blank, a comment or a directive. */
const CONTENT = /^(?!%)[ \t]*[^\s#]/m;
const INDENTING_TAB = /^[ -]*\t/gm;
const ESCAPE = /\\(?:ud[89a-f]..|.)/gi;
const NUMBER = /^[-+]?(0x[\da-f]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i;
/** It turns the YAML into JSON, which has no such numbers. */
const NOT_FINITE = /^([-+]?\.inf|\.nan)$/i;

/** The authenticator skips a byte order mark, and reads the first YAML document alone. */
export function splitValue(value: string): { bom: string; text: string; rest: string } {
  const bom = value.startsWith("\ufeff") ? "\ufeff" : "";
  const whole = value.slice(bom.length);
  if (SKIPPED.test(whole)) return { bom, text: "", rest: "" };
  const start = whole.search(CONTENT);
  const markers = [...whole.matchAll(DOCUMENT_MARKER)];
  const end = markers.find(({ index, 0: marker }) => index > start || marker === "...")?.index ?? whole.length;
  return { bom, text: whole.slice(0, end), rest: whole.slice(end) };
}

export const holdsContent = (rest: string): boolean => CONTENT.test(rest.replace(DOCUMENT_MARKER, ""));

const isFlow = (node: unknown) => isCollection(node) && node.flow === true;

function problemWithNode(text: string, node: Node, inFlow: boolean): string | undefined {
  const [start = 0, end = 0] = node.range ?? [];
  const source = text.slice(start, end);
  if (node.anchor && !/^[\w-]+$/.test(node.anchor)) return "a value that begins with & needs quotes.";
  if (node.tag?.startsWith("!") || text[start - 1] === "!") return "a value that begins with ! needs quotes.";
  if (!isScalar(node)) return undefined;
  if (NOT_FINITE.test(source)) return `${source} needs quotes.`;
  if (node.type === "PLAIN" && inFlow && /^:|\?/.test(source)) return "inside brackets, this : or ? needs quotes.";
  const unknown = node.type === "QUOTE_DOUBLE" && source.match(ESCAPE)?.find((one) => one === "\\/" || one.length > 2);
  return unknown ? `the authenticator does not know the escape ${unknown}.` : undefined;
}

function problemWithPair(text: string, { key, srcToken }: Pair): Difference | undefined {
  const colon = srcToken?.sep?.find(({ type }) => type === "map-value-ind")?.offset;
  const offset = (isNode(key) ? key.range?.[0] : colon) ?? 0;
  if (isMap(key)) return { offset, problem: "a value that begins with {{ needs quotes." };
  if (!isScalar(key) || key.value === null) return { offset, problem: "a field must have a name." };
  const isSplit = text.slice(offset, colon ?? offset).includes("\n");
  return isSplit ? { offset, problem: "a field's name and its colon must be on one line." } : undefined;
}

/** The document must have been parsed from `text` without errors, and with its source tokens. */
export function firstDifference(text: string, rest: string, document: Document): Difference | undefined {
  const stray = STRAY.exec(text + rest);
  if (stray) {
    const code = stray[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    return { offset: stray.index, problem: `it has the invisible character U+${code}.` };
  }

  const version = /^%YAML[ \t]+(?!1\.1\b)/m.exec(text);
  if (version) return { offset: version.index, problem: "the authenticator knows only YAML 1.1." };

  const found: Difference[] = [];
  let tabs = [...text.matchAll(INDENTING_TAB)].map(({ index }) => index);
  visit(document, {
    Pair(_key, pair) {
      const difference = problemWithPair(text, pair);
      if (difference) found.push(difference);
    },
    Value(_key, node, path) {
      const [offset = 0, end = 0] = node.range ?? [];
      const problem = problemWithNode(text, node, path.some(isFlow));
      if (problem) found.push({ offset, problem });
      // Between brackets a tab is ordinary space.
      if (isFlow(node)) tabs = tabs.filter((tab) => tab <= offset || tab >= end);
    },
  });
  return found[0] ?? tabs.map((offset) => ({ offset, problem: "it is indented with a tab." }))[0];
}

/** Our parser makes numbers and dates of `e1234`, `10:30` and `2027-01-31`, which the authenticator leaves as text. */
export function keepAsText(document: Document): void {
  visit(document, {
    Scalar(_key, node) {
      const { value, source = "" } = node;
      const isConverted = typeof value === "number" || value instanceof Date;
      if (isConverted && !NUMBER.test(source.replaceAll("_", ""))) node.value = source;
    },
  });
}
