/** Prints results, and writes them between the markers in docs/reference/performance.md. */

import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { type Figure, format } from "./figures.ts";

const DOCS = new URL("../../../docs/reference/", import.meta.url);

const verdict = ({ met }: Figure) => (met === undefined ? "" : met ? "met" : "missed");

export const markdownTable = ([head, ...rows]: string[][]) =>
  [head, head.map(() => "---"), ...rows]
    .map((cells) => (cells[0] === "---" ? `|${cells.join("|")}|` : `| ${cells.join(" | ")} |`))
    .join("\n");

export function conditions(row, duration) {
  const machine = `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.versions.node}`;
  const day = new Date().toISOString().slice(0, 10);
  const load = loadavg()[1];
  const warning = load > 2 * availableParallelism() ? " The machine was busy, so only counts and sizes hold." : "";
  return `\`npm run bench -- ${row}\` took ${format(duration / 1000)} s on ${day}: ${machine}, load average ${format(load, 1)}.${warning}`;
}

export function print(figures: Figure[], sections = {}, note) {
  const widthOf = (field) => Math.max(...figures.map((figure) => figure[field]?.length ?? 0));
  for (const figure of figures) {
    const { what, value, target = "" } = figure;
    const cells = [what.padEnd(widthOf("what")), value.padStart(widthOf("value")), target.padEnd(widthOf("target"))];
    console.log(`  ${[...cells, verdict(figure)].join("  ")}`.replaceAll("`", "'").trimEnd());
  }
  for (const text of [...Object.values(sections), note]) console.log(`\n${text}`);
}

export function writeSections(row, { figures, note, sections = {}, files = {} }) {
  const table = markdownTable([
    ["Figure", "Measured", "Target", "Result"],
    ...figures.map((one) => [one.what, one.value, one.target ?? "", verdict(one).replace("missed", "**missed**")]),
  ]);
  const file = new URL("performance.md", DOCS);
  let page = readFileSync(file, "utf8");
  for (const [name, text] of Object.entries({ [row]: `${table}\n\n${note}`, ...sections })) {
    const marked = new RegExp(`(<!-- bench:${name} -->)[^]*?(<!-- /bench -->)`);
    if (!marked.test(page)) throw new Error(`docs/reference/performance.md has no marker bench:${name}.`);
    page = page.replace(marked, (_, open, close) => `${open}\n${text}\n${close}`);
  }
  writeFileSync(file, page);
  for (const [name, content] of Object.entries<string>(files)) writeFileSync(new URL(name, DOCS), content);
}
