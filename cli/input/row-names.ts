import type { CsvCells } from "./csv-cells.ts";
import type { Header } from "./sheet-header.ts";
import type { TextInput } from "./text.ts";

export const ROW_NAMES_ADVICE =
  "If the first cells are row names, which have no header, leave them out: row.names = FALSE in R, or index=False in pandas.";

/** What pandas and readr call a column that had no header, such as an index that was saved and read back. */
export const UNTITLED = /^(Unnamed: \d+|\.\.\.\d+)$/;

function haveOneCellMore({ cells }: Header<string>, rows: CsvCells[]): boolean {
  const firstCells = new Set(rows.map(({ text }) => text[0]));
  return (
    rows.length > 0 && rows.every(({ text }) => text.length === cells.length + 1) && firstCells.size === rows.length
  );
}

/** Whether a row ends in more than a spare delimiter. R writes empty text as "". */
function fillsLastCell(row: CsvCells): boolean {
  return row.text.at(-1) !== "" || row.isQuoted(row.text.length - 1);
}

/** Whether every row could start with a name of its own, for which the header has no cell. */
export function mayHaveRowNames(header: Header<string>, rows: CsvCells[]): boolean {
  return haveOneCellMore(header, rows) && rows.some(fillsLastCell);
}

/**
 * R's `write.table` quotes the header and a row's number, and no other number. Without those signs, any cell could be
 * the extra one. With them, an empty last column still looks just like a spare delimiter.
 */
export function hasRowNames({ head }: TextInput, header: Header<string>, rows: CsvCells[]): "yes" | "no" | "unclear" {
  const isQuoted = head.split("\n")[header.line - 1]?.startsWith('"');
  const isNumbered = (row: CsvCells) => /^\d+(\.\d+)?$/.test(row.text[0] ?? "") && row.isMarked(0);
  if (!(isQuoted && haveOneCellMore(header, rows) && rows.every(isNumbered))) return "no";
  return rows.some(fillsLastCell) ? "yes" : "unclear";
}

export function withRowNames<Field extends string>(header: Header<Field>): Header<Field> {
  const positions = new Map([...header.positions].map(([field, position]) => [field, position + 1]));
  return { ...header, cells: ["", ...header.cells], positions };
}
