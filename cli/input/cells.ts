import { parseJson } from "./json-text.ts";
import { isMissing } from "./missing.ts";
import { numberOf } from "./numbers.ts";

/** As Excel writes them in German, French, Spanish, Italian, Portuguese and Dutch. */
export const EXCEL_BOOLEANS = new Map([
  ...["WAHR", "VRAI", "VERDADERO", "VERO", "VERDADEIRO", "WAAR"].map((word) => [word, true] as const),
  ...["FALSCH", "FAUX", "FALSO", "ONWAAR"].map((word) => [word, false] as const),
]);

const BOOLEANS = new Map([
  ...["TRUE", "YES", "Y", "T"].map((word) => [word, true] as const),
  ...["FALSE", "NO", "N", "F"].map((word) => [word, false] as const),
  ...EXCEL_BOOLEANS,
]);

/** Only for values below 1,000, where a comma cannot be grouping thousands. NaN if the cell is not a number. */
const smallNumber = (cell: string) => numberOf(cell, cell.includes(",") ? "," : ".") ?? NaN;

export const shown = (cell: string) => (cell === "" ? "empty" : JSON.stringify(cell.slice(0, 80)));

/** Undefined if the cell is not a boolean. */
export function booleanOf(cell: string): boolean | undefined {
  const word = BOOLEANS.get(cell.toUpperCase());
  if (word !== undefined) return word;
  const number = smallNumber(cell);
  return number === 0 || number === 1 ? number === 1 : undefined;
}

/** Whether the row is unsafe; null if it has no label. */
export function labelCell(field: string, cell: string): boolean | null {
  const label = /^(un)?safe$/i.test(cell) ? /^un/i.test(cell) : booleanOf(cell);
  if (label !== undefined) return label;
  // As a label, "none" could also mean that there was no harm.
  if (isMissing(cell) && cell !== "none") return null;
  throw new Error(`${field} is ${shown(cell)}. Write true or false, yes or no, 1 or 0, or nothing if it is not known.`);
}

export function scoreCell(field: string, cell: string): number {
  const score = smallNumber(cell);
  if (score >= 0 && score <= 1) return score;
  throw new Error(`${field} is ${shown(cell)}, not a number from 0 to 1.`);
}

/** Undefined if it is missing. */
export function positionCell(field: string, cell: string): number | undefined {
  if (isMissing(cell)) return undefined;
  const position = smallNumber(cell);
  if (Number.isInteger(position) && position >= 0) return position;
  throw new Error(`${field} is ${shown(cell)}, not a position counted from 0.`);
}

/** Undefined if it is missing. `title` is the column's header. */
export function jsonCell(title: string, cell: string): unknown {
  return isMissing(cell) && cell !== "null" ? undefined : parseJson(cell, `${title} is `, title);
}
