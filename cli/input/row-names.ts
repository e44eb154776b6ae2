import { type Cells, isMarked, isQuoted } from "./csv.ts";
import type { Header } from "./sheet-header.ts";

export const ROW_NAMES_ADVICE =
  "If the first cells are row names, which have no header, leave them out: row.names = FALSE in R, or index=False in pandas.";

/** Recognises R's `write.table`, which quotes the header, row numbers and empty text, but no other numbers. */
export function hasRowNames({ cells }: Header<string>, headerLine: string, rows: Cells[]): boolean {
  const isNumbered = (row: Cells) =>
    row.text.length === cells.length + 1 && /^\d+(\.\d+)?$/.test(row.text[0] as string) && isMarked(row, 0);
  const fillsLastCell = ({ text, written }: Cells) => text.at(-1) !== "" || isQuoted(written?.().at(-1));
  return headerLine.startsWith('"') && rows.every(isNumbered) && rows.some(fillsLastCell) && firstCellsDiffer(rows);
}

const firstCellsDiffer = (rows: Cells[]) => new Set(rows.map(({ text }) => text[0])).size === rows.length;

/**
 * Rows that are longer than the header may end in spare cells, or may start with row names that shift every column.
 * Returns true if the second reading is possible: the rows are also valid without their first cells.
 */
export function mayBeShifted(
  { cells }: Header<string>,
  rows: Cells[],
  makesSense: (text: string[], needs: "every" | "none") => boolean,
): boolean {
  const named = cells.findLastIndex((cell) => cell !== "") + 1;
  const width = rows[0]?.text.length ?? 0;
  const isLong = width > cells.length;
  // A spreadsheet pads the header to the rows' width, and then only first cells that all differ suggest row names.
  if (!isLong && !firstCellsDiffer(rows)) return false;
  const reach = isLong ? width : Math.max(...rows.map(({ text }) => text.findLastIndex(Boolean) + 1));
  const isNumbered = isLong && firstCellsDiffer(rows) && rows.every(({ text }) => /^\d+$/.test(text[0] as string));
  for (let shift = 1; shift <= reach - named; shift++) {
    if (rows.some(({ text }) => makesSense(text.slice(shift), isNumbered ? "none" : "every"))) return true;
  }
  return false;
}
