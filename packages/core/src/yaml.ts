/** YAML as people save it, for lanyard.yaml and for the files that `lanyard import` reads. */

import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";

export const YAML_LIMITS = { bytes: 1_048_576, depth: 40, aliases: 1000 };

export interface Problem {
  line: number;
  message: string;
}

export interface YamlDocument {
  value: unknown;
  /** The line of what a path names, or of as much of the path as exists. */
  lineOf(path: PropertyKey[]): number;
}

/** The parser's message without the excerpt that it appends. */
export const messageIn = ({ message }: Error): string => `${message.replace(/ at line \d+, column .*/s, "")}.`;

function lineFinder(document: Document, lines: LineCounter): YamlDocument["lineOf"] {
  return (path) => {
    let node: unknown = document.contents;
    let offset = document.contents?.range?.[0] ?? 0;
    for (const step of path) {
      const pair = isMap(node) && node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
      node = pair ? pair.value : isSeq(node) && node.items[Number(step)];
      const marker = pair ? pair.key : node;
      offset = (isNode(marker) && marker.range?.[0]) || offset;
    }
    return lines.linePos(offset).line;
  };
}

function refusal(text: string): string | undefined {
  if (Buffer.byteLength(text) > YAML_LIMITS.bytes) return "The file is larger than the limit of 1 MiB.";
  if (text.includes("\0")) return "The file is not UTF-8; it looks like UTF-16. Save it as UTF-8.";
  return undefined;
}

const TOO_DEEP = `It is nested more than ${YAML_LIMITS.depth} levels deep, which is the limit.`;

const BARE_STAR = "YAML reads a value that begins with * as an alias. Put a pattern in quotes.";
const CAUSES: Record<string, string> = { RESOURCE_EXHAUSTION: TOO_DEEP, BAD_ALIAS: BARE_STAR };

/** What pasting from a page leaves in a line, of which the parser reports only the symptom. */
function pasteFault(line = ""): string | undefined {
  if (line.trimStart().startsWith("```")) return "This is a Markdown code fence. Remove it, and its partner.";
  if (line.includes("\u00A0"))
    return "This line has a no-break space, as text from a web page may. Type an ordinary one.";
  return undefined;
}

/** Undoes YAML's guesses at what a value is, and reports what only looks right. */
function readAsTyped(document: Document, report: (offset: number, message: string) => void): void {
  const anchors = new Set<string | undefined>();
  visit(document, {
    Collection: (_key, { anchor }) => void anchors.add(anchor),
    Alias(_key, { source, range }) {
      if (!anchors.has(source)) report(range?.[0] ?? 0, BARE_STAR);
    },
    Scalar(key, node) {
      const { value, source = "", range, anchor } = node;
      const fault = (message: string) => report(range?.[0] ?? 0, message);
      anchors.add(anchor);
      // An unquoted account id keeps its leading zeros, 1.10 stays 1.10, and a tag's True stays True.
      const guessed = typeof value === "number" || typeof value === "boolean";
      if (guessed && (String(value) !== source || source.length >= 12)) node.value = source;
      if (source.includes("\uFFFD")) fault("This is not UTF-8. Save the file as UTF-8.");
      if (/^[“‘].*[”’]$/.test(source) && node.type === "PLAIN")
        fault(`${source} is in curly quotes. Use straight ones.`);
      // It would be dropped on the way, and a condition with it.
      if (key === "key" && value === "__proto__") fault("__proto__ cannot be a key.");
    },
  });
}

export function nestsTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth >= YAML_LIMITS.depth || Object.values(value).some((inner) => nestsTooDeep(inner, depth + 1));
}

export function readYaml(saved: string): { documents: YamlDocument[] } | { problems: Problem[] } {
  const refused = refusal(saved);
  if (refused) return { problems: [{ line: 1, message: refused }] };
  // YAML counts a lone CR as a line break, and the parser does not.
  const text = saved.replace(/\r(?!\n)/g, "\n");
  const lineCounter = new LineCounter();
  const problems: Problem[] = [];
  const report = (offset: number, message: string) =>
    problems.push({ line: lineCounter.linePos(offset).line, message });
  const documents: YamlDocument[] = [];

  for (const document of parseAllDocuments(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
  })) {
    const [error] = document.errors;
    if (error) {
      const [offset] = error.pos;
      const line = text.split("\n")[lineCounter.linePos(offset).line - 1];
      report(offset, CAUSES[error.code] ?? pasteFault(line) ?? messageIn(error));
      continue;
    }
    try {
      const before = problems.length;
      readAsTyped(document, report);
      if (problems.length > before) continue;
      const value: unknown = document.toJS({ maxAliasCount: YAML_LIMITS.aliases });
      if (nestsTooDeep(value)) report(document.range[0], TOO_DEEP);
      if (value !== null) documents.push({ value, lineOf: lineFinder(document, lineCounter) });
    } catch (failure) {
      const { message } = failure as Error;
      const tooMany = `Aliases expand more than ${YAML_LIMITS.aliases} times, which is the limit.`;
      report(
        document.range[0],
        failure instanceof RangeError ? TOO_DEEP : /Excessive/.test(message) ? tooMany : message,
      );
    }
  }
  return problems.length > 0 ? { problems } : { documents };
}
