/** Markdown lists that fit a size, and say how much they leave out. */

import { escapeControls } from "../output.ts";

export interface Section {
  title: string;
  lines: string[];
}

/** GitHub reads nothing in a code span: no markup, link, mention or emoji. No run of backticks inside can close it. */
export function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const [fence, space] = ["`".repeat(longest + 1), longest > 0 || text === "" ? " " : ""];
  return fence + space + escapeControls(text) + space + fence;
}

export const sizeOf = (lines: string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

/** The first lines that fit, and then `more` for the number of the rest. */
export function cutTo(lines: string[], room: number, more: (left: number) => string): string[] {
  if (sizeOf(lines) <= room) return lines;
  let left = room - sizeOf([more(lines.length)]);
  const shown = lines.findIndex((line) => {
    left -= sizeOf([line]);
    return left < 0;
  });
  return [...lines.slice(0, shown), more(lines.length - shown)];
}

/** Each gets an even share, and passes on what it does not need. So a long list never pushes out a short one. */
export function renderSections(all: Section[], room: number): string[] {
  const sections = all.filter(({ lines }) => lines.length > 0);
  const rendered = new Map<Section, string[]>();
  let left = room;
  for (const section of sections.toSorted((a, b) => sizeOf(a.lines) - sizeOf(b.lines))) {
    const heading = ["", `### ${section.title} (${section.lines.length})`, ""];
    const share = left / (sections.length - rendered.size) - sizeOf(heading);
    const lines = [...heading, ...cutTo(section.lines, share, (count) => `- **${count} more are not shown.**`)];
    rendered.set(section, lines);
    left -= sizeOf(lines);
  }
  return sections.flatMap((section) => rendered.get(section) ?? []);
}
