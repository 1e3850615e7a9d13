import { stripVTControlCharacters, styleText } from "node:util";

type Stream = { write(text: string): unknown; isTTY?: boolean };
export type Streams = { stdout: Stream; stderr: Stream };
export type Colour = "red" | "green" | "yellow" | "dim" | "bold";
export type Cell = string | undefined | [Colour | undefined, string];

const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Names and messages come from tags and clusters, so none may move the cursor, forge a line or hide a character. */
export const escapeControls = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => character.split("").map(escaped).join(""));

/** A longer cell pushes its own row along, rather than every row. */
const WIDEST_COLUMN = 64;

export const count = (number: number, one: string, many = `${one}s`): string =>
  `${number} ${number === 1 ? one : many}`;

/** Results go to standard output; progress and warnings go to standard error. */
export class Output {
  readonly #io: Streams;
  readonly #asJson: boolean;
  /** Where Lanyard runs, once the command has connected. Names leave these out. */
  account = "";
  region = "";

  /** With `asJson` only `json` prints a result, and without it only the other methods do. */
  constructor(io: Streams, asJson = false) {
    this.#io = io;
    this.#asJson = asJson;
  }

  /** Makes the text safe to print, and colours it on a terminal. */
  paint(colour: Colour | undefined, text: string): string {
    const coloured = colour && this.#io.stdout.isTTY && !process.env.NO_COLOR;
    return coloured ? styleText(colour, escapeControls(text), { validateStream: false }) : escapeControls(text);
  }

  line(text = "", colour?: Colour): void {
    if (!this.#asJson) this.#write(this.paint(colour, text));
  }

  /** Prints nothing when there are no items. */
  section(title: string, items: unknown[], print: () => void): void {
    if (items.length === 0) return;
    this.line(title, "bold");
    print();
    this.line();
  }

  json(result: object): void {
    // JSON reads the escapes back as the characters that they were.
    if (this.#asJson)
      this.#write(JSON.stringify({ version: 1, ...result }, null, 2).replace(/[^\n]+/g, escapeControls));
  }

  warn(text: string): void {
    this.progress();
    this.#io.stderr.write(`${escapeControls(text)}\n`);
  }

  /** One line that the next replaces, and only on a terminal. */
  readonly progress = (text = ""): void => {
    if (this.#io.stderr.isTTY) this.#io.stderr.write(`\r\u001b[K${escapeControls(text).slice(0, 79)}`);
  };

  /** A cell may name its colour. A column with nothing in it is left out. */
  table(headings: string[], rows: Cell[][]): void {
    const used = [...headings.keys()].filter((column) => rows.length === 0 || rows.some((row) => row[column]));
    const cells = [headings.map((heading): [Colour, string] => ["dim", heading]), ...rows].map((row) =>
      used
        .map((column) => row[column] ?? "")
        .map((cell) => (typeof cell === "string" ? escapeControls(cell) : this.paint(...cell))),
    );
    const widthOf = (cell = "") => stripVTControlCharacters(cell).length;
    const widths = used.map((_, column) =>
      cells
        .map((row) => widthOf(row[column]))
        .reduce((most, width) => (width > WIDEST_COLUMN ? most : Math.max(most, width)), 0),
    );
    for (const row of cells) {
      const padded = row.map((cell, column) => cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell))));
      if (!this.#asJson) this.#write(padded.join("  ").trimEnd());
    }
  }

  #write(line: string) {
    this.progress();
    this.#io.stdout.write(`${line}\n`);
  }
}
