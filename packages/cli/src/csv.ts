import { stringify } from "csv-stringify/sync";
import { escapeControls } from "./output.ts";

/** One line for each record. What a spreadsheet would run as a formula gets a leading apostrophe. */
export const formatCsv = (columns: string[], records: object[]): string =>
  stringify(records, { header: true, columns, escape_formulas: true, cast: { string: escapeControls } });
