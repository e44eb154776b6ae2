import type { Options } from "csv-parse";
import { parse } from "csv-parse/sync";

/** A line of CSV, or a flat JSON record, by column. */
export interface Cells {
  text: string[];
  /** A JSON record's own values. */
  values?: unknown[];
  /** Gives a line's cells with the quotes and padding that the parser drops. */
  written?(): string[];
}

export function dialect(delimiter: string): Options {
  return { delimiter, record_delimiter: "\n", trim: true, relax_quotes: true, relax_column_count: true, raw: true };
}

/** `parsed` is a record as the parser gives it in this dialect. */
export function csvCells(parsed: unknown, delimiter: string): Cells {
  const { record, raw } = parsed as { record: string[]; raw: string };
  const written = () => {
    const pieces = raw.replace(/\n$/, "").split(delimiter);
    if (pieces.length === record.length) return pieces;
    // A cell that contains the delimiter was split into several pieces.
    return record.map((cell) => pieces.splice(0, cell.split(delimiter).length).join(delimiter));
  };
  return { text: record, written };
}

/** The valid records of a text that may have errors, or may end in the middle of a record. */
export function readableRecords(text: string, delimiter: string): Cells[] {
  const records = parse(text, { ...dialect(delimiter), skip_records_with_error: true });
  return records.map((record) => csvCells(record, delimiter));
}

/** The cells of the first record in the text; none if it is not CSV. */
export function firstRecord(text: string, delimiter: string): string[] {
  try {
    return parse(text, { ...dialect(delimiter), raw: false, to: 1 })[0] ?? [];
  } catch {
    return [];
  }
}

export const isQuoted = (written = "") => /^\s*".*"\s*$/s.test(written);

/** Whether the file marks the cell as text, as JSON and R do. Quotes do not count if every cell has them. */
export function isMarked({ text, written }: Cells, position: number): boolean {
  const cells = written?.();
  return !cells || (isQuoted(cells[position]) && cells.some((cell, at) => text[at] !== "" && !isQuoted(cell)));
}
