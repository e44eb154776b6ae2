import { spelling } from "../../core/calibrate/lookalikes.ts";
import { looksMissing } from "./missing.ts";
import type { Cells, Table } from "./rows.ts";

const MOST_NAMES = 10_000;

/** What is known of a column that may hold text, where NA could be a value. */
export interface TextKind {
  /** It says who acted, in which task, or with which action. */
  isName?: boolean;
  /** Values that the gate lists. */
  listed?: readonly string[];
  /** The gate has no use for a row without it. */
  required?: boolean;
}

function requireName(title: string, value: unknown): void {
  if (typeof value === "object" && value !== null) throw new Error(`${title} is not text or a number.`);
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return;
  throw new Error(`${title} is a number too long to be read exactly. Write it in quotes.`);
}

/** Tells NA from text in one column, and says once which way it went. It gives the trimmed cell; "" if it is missing. */
export function textReader(position: number, kind: TextKind, { header, notify, warn }: Table, keepNa = false) {
  const { isName, listed = [], required } = kind;
  const title = header.cells[position]?.trim() ?? "";
  const reported = new Set<"missing" | "text" | "padding">();
  const isFirst = (report: "missing" | "text" | "padding") => !reported.has(report) && Boolean(reported.add(report));
  /** How each name was first written. */
  const names = new Map<string, string>();

  function isMissing(cell: string, cells: Cells, line: number): boolean {
    if (keepNa || (required && listed.includes(cell))) return false;
    // "None" is a usual category, and no usual name.
    const isText = required || listed.includes(cell) || (cell === "None" && !isName) || cells.isMarked(position);
    if (isFirst(isText ? "text" : "missing")) {
      const reading = isText
        ? "text, here and below. If it means that the value is missing, leave it empty"
        : "missing, here and below. If it is a value, add --keep-na";
      notify(`${title} is ${isText ? `"${cell}"` : cell}, which is read as ${reading}.`, line);
    }
    return !isText;
  }

  function comparePadding(name: string, written: string, line: number): void {
    const first = names.get(name);
    if (first === undefined && names.size < MOST_NAMES) names.set(name, written);
    if (first === undefined || first === written || !isFirst("padding")) return;
    const both = `${spelling(first)} and ${spelling(written)}`;
    warn(`${title} has ${both}, which differ only in padding. Both are read as "${name}".`, line);
  }

  return (cells: Cells, line: number): string => {
    const cell = cells.text[position]?.trim() ?? "";
    if (isName) requireName(title, cells.values?.[position]);
    if (cell === "" || (looksMissing(cell) && isMissing(cell, cells, line))) return "";
    if (isName && !reported.has("padding")) comparePadding(cell, cells.padded(position), line);
    return cell;
  };
}
