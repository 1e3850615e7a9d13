/** Generates aws-auth as people and tools write it, with edits to make in it. */

import fc from "fast-check";
import { ACCOUNT } from "./support.ts";

const HOSTILE = [
  "ops",
  "system:masters",
  "a:{{SessionName}}",
  "{{SessionName}}",
  "yes",
  "null",
  "~",
  "0123",
  "1:30",
  "2027-01-31",
  "<<",
  "=",
  "a: b",
  "a #b",
  "- x",
  "x, y]",
  "*a",
  "&a",
  "!t",
  "'\"",
  "|",
  " pad ",
  "é\u{1F600}",
  "a\n- rolearn: evil",
  "a\r\nb",
  "a\u2028b",
  "a\u0085b",
  "\\",
  "$&",
  "---",
];
const text = fc.oneof(
  fc.constantFrom(...HOSTILE),
  fc.string({ unit: "binary", maxLength: 6 }),
  fc.string({ unit: fc.constantFrom(..."01789_.:+-eExbo yYnN#\t\u00a0\ufeff\u007f"), maxLength: 6 }),
);
const rowOf = (names) =>
  fc.record({
    name: names,
    username: text,
    groups: fc.array(text, { maxLength: 2 }),
    style: fc.nat(5),
    comment: fc.nat(3),
  });
const iamName = fc.stringMatching(/^[\w+=,.@-]{1,12}$/);

/** One key's text and a change to our rows in it. Others' names are often all but the same as ours. */
export const layouts = fc
  .uniqueArray(iamName, { minLength: 3, maxLength: 3, selector: (name) => name.toLowerCase() })
  .chain((names) => {
    const near = fc.constantFrom("a", "A", ...names.flatMap((name) => [`${name}0`, `x${name}`, `path/${name}`]));
    const isTheirs = (other) => !names.some((name) => name.toLowerCase() === other.toLowerCase());
    return layoutOf(names, fc.oneof(near, iamName).filter(isTheirs));
  });

const layoutOf = (names, others) =>
  fc.record({
    names: fc.constant(names),
    theirs: fc.array(rowOf(others), { maxLength: 4 }),
    ours: fc.uniqueArray(rowOf(fc.constantFrom(...names)), { selector: ({ name }) => name }),
    order: fc.array(fc.nat(), { minLength: 7, maxLength: 7 }),
    form: fc.constantFrom("block", "block", "block", "flow", "json"),
    indent: fc.constantFrom("", "  ", "     "),
    newline: fc.constantFrom("\n", "\r\n"),
    head: fc.constantFrom("", "# head\n", "---\n", "\n\n", "\uFEFF", "\uFEFF---\n"),
    tail: fc.constantFrom("", "\n", "\n# tail", "\n\n     # tail\n", "\n...\n", "\n---", "\n---\n# tail\n"),
    none: fc.constantFrom("", "[]", '""', "''", "null", "[ ] # none", "  []"),
    wanted: fc.option(fc.uniqueArray(rowOf(fc.constantFrom(...names)), { selector: ({ name }) => name }), { freq: 4 }),
  });

const quote = (value) =>
  JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Writes one key as a person might, and says which pieces of its text are not ours to change. */
function write(type, { names, theirs, ours, order, form, indent, newline, head, tail, none }) {
  const rows = [...theirs, ...ours]
    .map((one, index) => ({ ...one, arn: `arn:aws:iam::${ACCOUNT}:${type}/${one.name}`, place: order[index] }))
    .sort((a, b) => a.place - b.place);
  const kept = [head, tail].flatMap((part) => part.match(/#.*/) ?? []);
  const items = rows.map(({ arn, name, username, groups, style, comment }, index) => {
    const [field, user, all] = [style === 1 ? `${type}ARN` : `${type}arn`, quote(username), groups.map(quote)];
    const flow = `{"${field}": "${arn}", "username": ${user}, "groups": [${all}]}`;
    const blocks = [
      `- ${field}: ${arn}\n  username: ${user}\n  groups:${all.map((group) => `\n    - ${group}`).join("")}`,
      `- groups:${all.map((group) => `\n  - ${group}`).join("")}\n  ${field}: '${arn}'\n  username: ${user} # why`,
      `-\n    username: ${user}\n    # inside\n    ${field}: ${arn}\n    groups: [${all}]`,
      `-   groups: [${all}]\n    username: ${user}\n    ${field}: >-\n      ${arn}`,
      `- ${flow}`,
      `- ${field}: ${arn}\n  groups: [${all}]\n  username: ${user}\n  extra:`,
    ];
    const item = form === "block" ? blocks[style].replace(/^/gm, indent) : flow;
    const remark = form === "json" ? "" : ["", "", `# on ${index}\n`, `\n     # on ${index}\n`][comment];
    kept.push(...(remark.match(/#.*/) ?? []), ...(names.includes(name) ? [] : [item]));
    return remark + item;
  });
  const forms = {
    block: items.join("\n"),
    flow: `[\n${items.join(",\n")}${order[0] % 2 ? "," : ""}\n]`,
    json: `[${items}]`,
  };
  const saved = (part) => part.replaceAll("\n", newline);
  return { rows, text: saved(head + (rows.length > 0 ? forms[form] : none) + tail), kept: kept.map(saved) };
}

/** What each ARN maps to: in any letter case, and the last row wins. */
export const mappings = (rows) =>
  Object.fromEntries(rows.map(({ arn, username, groups }) => [arn.toLowerCase(), { username, groups }]));

/** The same for a parsed list, whose field names may be in any case too. */
export function mappingsIn(type, list) {
  const rows = (list || []).map((item) =>
    Object.fromEntries(Object.entries(item).map(([name, value]) => [name.toLowerCase(), value])),
  );
  return mappings(rows.map((one) => ({ ...one, arn: one[`${type}arn`], groups: one.groups ?? [] })));
}

/** A layout's text, the changes to ask for, and what every principal must map to after them. */
export function scenario(type, layout) {
  const { names } = layout;
  const { rows, text, kept } = write(type, layout);
  const arnOf = (name) => `arn:aws:iam::${ACCOUNT}:${type}/${name}`;
  const rowIn = (some, name) =>
    some.flatMap(({ name: its, username, groups }) => (its === name ? { arn: arnOf(name), username, groups } : []))[0];
  const wanted = layout.wanted ?? layout.ours;
  const changes = (layout.wanted ? names : []).map((name) => ({
    key: arnOf(name).toLowerCase(),
    from: rowIn(rows, name),
    to: rowIn(wanted, name),
  }));
  const expected = mappings([
    ...rows.filter(({ name }) => !names.includes(name)),
    ...wanted.map(({ name }) => rowIn(wanted, name)),
  ]);
  return { type, text, kept, changes, before: mappings(rows), expected };
}
