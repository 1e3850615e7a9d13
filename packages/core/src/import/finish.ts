/** Turns a draft into a lanyard.yaml that loads, leaving out whatever would stop it. */

import { Document, isCollection, isMap, isScalar, visit } from "yaml";
import { plainly } from "../config/fields.ts";
import { ConfigError, formatPath, loadConfig } from "../config/load.ts";
import { configSchema } from "../config/schema.ts";
import { digest } from "../digest.ts";
import { WORD_KINDS } from "../requests/words.ts";
import { grantAccess } from "./access.ts";
import { CannotImport, type Draft, IAM_SECTIONS, type Item, type Note } from "./draft.ts";

export interface Imported {
  text: string;
  notes: Note[];
}

const HEADER = [
  "Written by `lanyard import`. It only observes.",
  "Read `lanyard plan`, change each mode to enforce, then run `lanyard adopt`.",
];

const ON_ONE_LINE = ["regions", "match", "clusters", ...WORD_KINDS];

const itemsIn = ({ items }: Draft, wanted: Item["section"]) => [...items].filter(({ section }) => section === wanted);

const orNothing = <T>(list: T[]) => (list.length > 0 ? list : undefined);

const withoutEmptyLists = (body: Item["body"]) =>
  Object.fromEntries(Object.entries(body).filter(([, value]) => !Array.isArray(value) || value.length > 0));

function fileOf(draft: Draft, accounts: { id: string }[]) {
  const declared = IAM_SECTIONS.flatMap((section) => {
    const items = itemsIn(draft, section).map(({ key, body }) => [key, withoutEmptyLists(body)]);
    return items.length > 0 ? [[section, Object.fromEntries(items)]] : [];
  });
  const workloads = itemsIn(draft, "workloads").map(({ key, body }) => [key, body]);
  return {
    version: 1,
    regions: orNothing([...new Set(draft.clusters.flatMap(({ match }) => match.region ?? []))]),
    accounts: orNothing(accounts),
    clusters: orNothing(draft.clusters.map(({ match, settings }) => ({ match, mode: "observe", ...settings }))),
    grants: orNothing(itemsIn(draft, "grants").map(({ body }) => body)),
    workloads: workloads.length > 0 ? Object.fromEntries(workloads) : undefined,
    // The other tools make everything at the root, and IAM cannot move it.
    iam: declared.length > 0 ? { mode: "observe", path: "/", ...Object.fromEntries(declared) } : undefined,
  };
}

function drop(draft: Draft, item: Item, why: string): void {
  if (draft.items.delete(item)) draft.leaveOut(item, item.label, why);
}

/** What two sources say alike is kept once. Where they differ over one name in IAM, neither is trusted. */
function dropRepeats(draft: Draft): void {
  const first = new Map<string, Item>();
  for (const item of [...draft.items]) {
    const id = item.section === "grants" ? digest(item.body) : item.label.toLowerCase();
    const earlier = first.get(id);
    if (!earlier) first.set(id, item);
    else if (item.key === earlier.key && digest(item.body) === digest(earlier.body)) {
      draft.items.delete(item);
      earlier.needs = [...(earlier.needs ?? []), ...(item.needs ?? [])];
      for (const other of draft.items) other.needs = other.needs?.map((one) => (one === item ? earlier : one));
    } else {
      drop(draft, earlier, `${item.where} gives the same name to something else.`);
      drop(draft, item, `${earlier.where} gives the same name to something else.`);
    }
  }
}

/** The schema is the judge. Each item that goes may take others with it, so this runs until none does. */
function dropInvalid(draft: Draft): void {
  for (let before = -1; before !== draft.items.size; ) {
    before = draft.items.size;
    for (const item of draft.items) {
      const lost = item.needs?.find((one) => !draft.items.has(one));
      if (lost) drop(draft, item, `It depends on ${lost.label}.`);
      if (item.key === "__proto__") drop(draft, item, "__proto__ cannot be a key.");
    }
    const grants = itemsIn(draft, "grants");
    const declared = new Map([...draft.items].map((item) => [item.label, item]));
    for (const { path, message } of configSchema.safeParse(fileOf(draft, []), { error: plainly }).error?.issues ?? []) {
      const depth = path[0] === "iam" ? 3 : 2;
      const item = path[0] === "grants" ? grants[Number(path[1])] : declared.get(formatPath(path.slice(0, depth)));
      const inner = formatPath(path.slice(depth));
      if (item) drop(draft, item, inner ? `${inner}: ${message}` : message);
    }
  }
}

/** Notes quote the source, and nothing in one may end its comment or hide in an editor. */
const oneLine = (text: string) =>
  text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\uFFFD]/gu,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

function render(file: object, notes: Note[]): string {
  // With `compat`, text such as no or 012345678901 is quoted, so that any YAML parser reads it as text.
  const document = new Document(file, { aliasDuplicateObjects: false, compat: "yaml-1.1", merge: true });
  visit(document, {
    // In quotes, curly ones are not taken for a mistake.
    Scalar(_, node) {
      if (/[^ -~]/.test(String(node.value))) node.type = "QUOTE_DOUBLE";
    },
    Pair(_, { key, value }) {
      if (!isScalar(key) || !ON_ONE_LINE.includes(String(key.value)) || !isCollection(value)) return;
      value.flow = isMap(value) || value.items.every(isScalar);
    },
  });
  const listed = notes.map(({ where, message }) => `- ${where}: ${message}`);
  const comments = [...HEADER, ...(notes.length > 0 ? ["", "What did not carry over as it was:", ...listed] : [])];
  const header = comments.map((line) => `# ${oneLine(line)}`.trimEnd()).join("\n");
  return `${header}\n\n${document.toString({ lineWidth: 0 })}`;
}

export function finish(draft: Draft, accounts: { id: string }[] = []): Imported {
  for (const cluster of draft.clusters) grantAccess(draft, cluster);
  dropRepeats(draft);
  dropInvalid(draft);
  for (const item of draft.items) for (const caveat of item.caveats) draft.note(item, caveat);
  if (draft.clusters.some(({ match }) => match.region)) {
    for (const { name } of draft.clusters.flatMap(({ match }) => (match.region ? [] : match))) {
      draft.note({ where: name }, "No source gives its region. Check that `regions` lists it.");
    }
  }
  const notes = draft.notes.toSorted((a, b) => a.where.localeCompare(b.where, "en", { numeric: true }));
  const text = render(fileOf(draft, accounts), notes);
  try {
    loadConfig(text, "the result");
  } catch (error) {
    throw error instanceof ConfigError ? new CannotImport(`The result would not load.\n${error.message}`) : error;
  }
  return { text, notes };
}
