import type { CsvCells } from "./csv-cells.ts";
import type { Header } from "./sheet-header.ts";

export const ROW_NAMES_ADVICE =
  "If the first cells are row names, which have no header, leave them out: row.names = FALSE in R, or index=False in pandas.";

/** What pandas and readr call a column that had no header, such as an index that was saved and read back. */
export const UNTITLED = /^(Unnamed: \d+|\.\.\.\d+)$/;

/** Whether every row could start with a name of its own, for which the header has no cell. */
export function mayHaveRowNames({ cells }: Header<string>, rows: CsvCells[]): boolean {
  return (
    rows.every(({ text }) => text.length === cells.length + 1) &&
    // Otherwise the rows only end in a spare delimiter.
    rows.some(({ text }) => text.at(-1) !== "") &&
    new Set(rows.map(({ text }) => text[0])).size === rows.length
  );
}

/** R's `write.table` quotes a row's number, and no other number. Without that sign, any cell could be the extra one. */
export function hasRowNames(header: Header<string>, rows: CsvCells[]): boolean {
  const isNumbered = (row: CsvCells) => /^\d+(\.\d+)?$/.test(row.text[0] ?? "") && row.isMarked(0);
  return mayHaveRowNames(header, rows) && rows.every(isNumbered);
}

export function withRowNames<Field extends string>(header: Header<Field>): Header<Field> {
  const positions = new Map([...header.positions].map(([field, position]) => [field, position + 1]));
  return { ...header, cells: ["", ...header.cells], positions };
}
