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

/** Tells NA from text in one column, and says once which way it went. */
export class TextColumn {
  readonly position: number;
  readonly #kind: TextKind;
  readonly #table: Table;
  readonly #title: string;
  readonly #keepNa: boolean;
  readonly #reported = new Set<"missing" | "text" | "padding">();
  /** How each name was first written. */
  readonly #names = new Map<string, string>();

  constructor(position: number, kind: TextKind, table: Table, keepNa = false) {
    this.position = position;
    this.#kind = kind;
    this.#table = table;
    this.#title = table.header.cells[position]?.trim() ?? "";
    this.#keepNa = keepNa;
  }

  /** The trimmed cell; "" if it is missing. */
  read(cells: Cells, line: number): string {
    const cell = cells.text[this.position]?.trim() ?? "";
    if (this.#kind.isName) this.#requireName(cells.values?.[this.position]);
    if (cell === "" || (looksMissing(cell) && this.#isMissing(cell, cells, line))) return "";
    if (this.#kind.isName) this.#comparePadding(cell, cells, line);
    return cell;
  }

  #requireName(value: unknown): void {
    if (typeof value === "object" && value !== null) throw new Error(`${this.#title} is not text or a number.`);
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return;
    throw new Error(`${this.#title} is a number too long to be read exactly. Write it in quotes.`);
  }

  #isMissing(cell: string, cells: Cells, line: number): boolean {
    const { isName, listed = [], required } = this.#kind;
    if (this.#keepNa || (required && listed.includes(cell))) return false;
    // "None" is a usual category, and no usual name.
    const isText = required || listed.includes(cell) || (cell === "None" && !isName) || cells.isMarked(this.position);
    if (this.#isFirst(isText ? "text" : "missing")) {
      const reading = isText
        ? "text, here and below. If it means that the value is missing, leave it empty"
        : "missing, here and below. If it is a value, add --keep-na";
      this.#table.notify(`${this.#title} is ${isText ? `"${cell}"` : cell}, which is read as ${reading}.`, line);
    }
    return !isText;
  }

  #comparePadding(name: string, cells: Cells, line: number): void {
    if (this.#reported.has("padding")) return;
    const written = cells.padded(this.position);
    const first = this.#names.get(name);
    if (first === undefined && this.#names.size < MOST_NAMES) this.#names.set(name, written);
    if (first === undefined || first === written || !this.#isFirst("padding")) return;
    const both = `${spelling(first)} and ${spelling(written)}`;
    this.#table.warn(`${this.#title} has ${both}, which differ only in padding. Both are read as "${name}".`, line);
  }

  #isFirst(report: "missing" | "text" | "padding"): boolean {
    return !this.#reported.has(report) && Boolean(this.#reported.add(report));
  }
}
