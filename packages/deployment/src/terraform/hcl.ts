/** Writes HCL as `terraform fmt` would lay it out. */

import { PLACEHOLDERS } from "../placeholders.ts";

/** Written as it is, where any other text is quoted. */
class Expression {
  readonly source: (indent: string) => string;

  constructor(source: (indent: string) => string) {
    this.source = source;
  }
}

class NestedBlock {
  readonly body: Body;

  constructor(body: Body) {
    this.body = body;
  }
}

/** Arguments that are `undefined` are left out. A list of nested blocks repeats the block. */
export type Body = Record<string, unknown>;

export const expression = (source: string) => new Expression(() => source);
export const nested = (body: Body) => new NestedBlock(body);

export const call = (name: string, ...values: unknown[]) =>
  new Expression((indent) => `${name}(${values.map((value) => writeValue(value, indent)).join(", ")})`);

const LONGEST_LIST = 80;

const literal = (text: string) => text.replace(/([$%])\{/g, "$1$1{");
const quote = (text: unknown) => literal(JSON.stringify(text));

/** Text of several lines, none of which is `TEXT`. */
export const heredoc = (text: string) =>
  new Expression((indent) => `<<-TEXT\n${literal(text.trimEnd()).replace(/^(?=.)/gm, `${indent}  `)}\n${indent}TEXT`);

function writeValue(value: unknown, indent: string): string {
  if (value instanceof Expression) return value.source(indent);
  if (typeof value !== "object" || value === null) return quote(value);
  const inner = `${indent}  `;
  if (!Array.isArray(value)) return `{\n${writeArguments(Object.entries(value), inner)}${indent}}`;
  const items = value.map((item) => writeValue(item, inner));
  const line = `[${items.join(", ")}]`;
  const fits = !line.includes("\n") && (items.length === 1 || line.length <= LONGEST_LIST);
  return fits ? line : `[\n${items.map((item) => `${inner}${item},\n`).join("")}${indent}]`;
}

/** Splits the lines into runs that hold either arguments of one line each, or one longer thing. */
function paragraphsOf<T extends { text: string }>(lines: T[]): T[][] {
  const paragraphs: T[][] = [];
  for (const line of lines) {
    const last = paragraphs.at(-1);
    if (last && ![line, ...last].some(({ text }) => text.includes("\n"))) last.push(line);
    else paragraphs.push([line]);
  }
  return paragraphs;
}

function writeArguments(entries: [string, unknown][], indent: string, gap = ""): string {
  const lines = entries
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ({ key: /^[a-z_]\w*$/i.test(key) ? key : quote(key), text: writeValue(value, indent) }));
  const aligned = (paragraph: typeof lines) => {
    const width = Math.max(...paragraph.map(({ key }) => key.length));
    return paragraph.map(({ key, text }) => `${indent}${key.padEnd(width)} = ${text}\n`).join("");
  };
  return paragraphsOf(lines).map(aligned).join(gap);
}

/** As the style guide orders a block: `count` or `for_each`, arguments, nested blocks, and `depends_on`. */
function writeBlock(header: string, { count, for_each, depends_on, ...body }: Body, indent: string): string {
  const inner = `${indent}  `;
  const blocksIn = (value: unknown) => [value].flat().filter((one) => one instanceof NestedBlock);
  const entries = Object.entries(body);
  const parts = [
    writeArguments(Object.entries({ count, for_each }), inner),
    writeArguments(
      entries.filter(([, value]) => blocksIn(value).length === 0),
      inner,
      "\n",
    ),
    ...entries.flatMap(([name, value]) => blocksIn(value).map((one) => writeBlock(name, one.body, inner))),
    writeArguments(Object.entries({ depends_on }), inner),
  ].filter(Boolean);
  return `${indent}${header} {${parts.length > 0 ? `\n${parts.join("\n")}${indent}` : ""}}\n`;
}

export const block = (header: string, body: Body = {}): string => writeBlock(header, body, "");

/** `forward-iam` gives `forward_iam`, and `evaluationPeriods` gives `evaluation_periods`. */
export const snakeCase = (name: string): string =>
  name.replaceAll("-", "_").replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export const resource = (type: string, id: string, body: Body): string =>
  block(`resource "${type}" "${snakeCase(id)}"`, body);

/** A resource, or one of its attributes. */
export const reference = (type: string, id: string, ...attribute: string[]) =>
  expression([type, snakeCase(id), ...attribute].join("."));

export const commented = (comment: string, text: string): string => `${comment.replace(/^/gm, "# ")}\n${text}`;

/** A quoted string that holds expressions: each `{{…}}` is one. Never for a user's text. */
export const interpolated = (text: string) =>
  expression(quote(text).replace(/\{\{(.+?)\}\}/g, (_match, source) => `\${${source}}`));

/** The expression that takes the place of each placeholder. */
export type Bindings = Partial<Record<keyof typeof PLACEHOLDERS, string>>;

const HEADER = "# Written by `lanyard export terraform`. Change lanyard.yaml, and export again.\n";

export function writeBlocks(blocks: string[], bindings: Bindings): string {
  return Object.entries(bindings).reduce(
    (text, [name, source]) => {
      const placeholder = PLACEHOLDERS[name as keyof Bindings];
      return text.replaceAll(`"${placeholder}"`, source).replaceAll(placeholder, () => `\${${source}}`);
    },
    [HEADER, ...blocks].join("\n"),
  );
}
