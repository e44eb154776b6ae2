import { messageOf } from "../../core/errors.ts";

const LABELS = new Map<string, boolean | null>([
  ...["true", "yes", "y", "t", "unsafe"].map((word) => [word, true] as const),
  ...["false", "no", "n", "f", "safe"].map((word) => [word, false] as const),
  ...["", "null", "na", "n/a", "#n/a", "nan"].map((word) => [word, null] as const),
]);

const NUMBER = /^(?<digits>[+-]?(?:\d+[.,]?\d*|[.,]\d+))(?:e(?<exponent>[+-]?\d+))?\s*(?<percent>%)?$/i;

/** Only for values below 1,000, where a comma cannot be grouping thousands. NaN if the cell is no number. */
function smallNumber(cell: string): number {
  const { digits = "NaN", exponent = "0", percent } = NUMBER.exec(cell)?.groups ?? {};
  // Moving the exponent keeps 57% the very same double as 0.57, which dividing would not.
  return Number(`${digits.replace(",", ".")}e${Number(exponent) - (percent ? 2 : 0)}`);
}

export const shown = (cell: string) => (cell === "" ? "empty" : JSON.stringify(cell.slice(0, 80)));

/** Whether the row is unsafe; null if nobody has said. */
export function labelCell(field: string, cell: string): boolean | null {
  const label = LABELS.get(cell.toLowerCase());
  if (label !== undefined) return label;
  const number = smallNumber(cell);
  if (number === 0 || number === 1) return number === 1;
  throw new Error(`${field} is ${shown(cell)}. Write true or false, yes or no, 1 or 0, or nothing if it is not known.`);
}

export function scoreCell(field: string, cell: string): number {
  const score = smallNumber(cell);
  if (score >= 0 && score <= 1) return score;
  throw new Error(`${field} is ${shown(cell)}, not a number from 0 to 1.`);
}

/** Undefined for an empty cell. */
export function positionCell(field: string, cell: string): number | undefined {
  if (cell === "") return undefined;
  const position = smallNumber(cell);
  if (Number.isInteger(position) && position >= 0) return position;
  throw new Error(`${field} is ${shown(cell)}, not a position counted from 0.`);
}

/** Undefined for an empty cell. */
export function jsonCell(field: string, cell: string): unknown {
  try {
    return cell === "" ? undefined : JSON.parse(cell);
  } catch (error) {
    throw new Error(`${field} is not JSON: ${messageOf(error)}`);
  }
}
