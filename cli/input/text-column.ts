import { spelling } from "../../core/calibrate/lookalikes.ts";
import { type Cells, isMarked, isQuoted } from "./csv.ts";
import { looksMissing } from "./missing.ts";

const MOST_NAMES = 10_000;

/** What is known of a column that may hold text, where NA could be a value. */
export interface TextKind {
  /** The column names the doer, the group or the action. */
  isName?: boolean;
  /** Values that the gate lists. */
  listed?: readonly string[];
  /** The gate requires a value in this column. */
  required?: boolean;
}

/** Tells the user something, once for each `topic`. By default a message is its own topic. */
export type Report = (message: string, line?: number, topic?: string) => void;

/**
 * Returns a reader of one column's trimmed cells. It gives "" for an NA that means missing, and reports how it read NA.
 */
export function textReader(
  { title, position, keepNa }: { title: string; position: number; keepNa?: boolean },
  { isName, listed = [], required }: TextKind,
  { notify, warn }: Record<"notify" | "warn", Report>,
) {
  /** How each name was first written. */
  const names = new Map<string, string>();

  function checkName(name: string, { text, values, written }: Cells, line: number): void {
    const value = values?.[position];
    if (typeof value === "object") throw new Error(`${title} is not text or a number.`);
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      throw new Error(`${title} is a number too long to be read exactly. Write it in quotes.`);
    }
    const inFile = written?.()[position];
    const padded = inFile === undefined || isQuoted(inFile) ? (text[position] as string) : inFile;
    const first = names.get(name) ?? padded;
    if (names.size < MOST_NAMES) names.set(name, first);
    if (first === padded) return;
    const both = `${spelling(first)} and ${spelling(padded)}`;
    warn(`${title} has ${both}, which differ only in padding. Both are read as "${name}".`, line, `${title} padded`);
  }

  return (cells: Cells, line: number): string => {
    const cell = cells.text[position]?.trim() ?? "";
    if (looksMissing(cell) && !keepNa && !(required && listed.includes(cell))) {
      // "None" is common as a category, but rare as a name.
      const isText = required || listed.includes(cell) || (cell === "None" && !isName) || isMarked(cells, position);
      const reading = isText
        ? `"${cell}", which is read as text, here and below. If it means that the value is missing, leave it empty`
        : `${cell}, which is read as missing, here and below. If it is a value, add --keep-na`;
      notify(`${title} is ${reading}.`, line, `${title} as ${isText ? "text" : "missing"}`);
      if (!isText) return "";
    }
    if (isName && cell !== "") checkName(cell, cells, line);
    return cell;
  };
}
