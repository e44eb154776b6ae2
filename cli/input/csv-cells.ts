import type { Options } from "csv-parse";
import type { Cells } from "./rows.ts";

/** What the parser gives with its option `raw`. */
export interface RawRecord {
  record: string[];
  raw: string;
}

export function dialect(delimiter: string): Options {
  return { delimiter, record_delimiter: "\n", trim: true, relax_quotes: true, relax_column_count: true };
}

const isQuoted = (written = "") => /^\s*".*"\s*$/s.test(written);

/** A record of CSV, with the quotes and padding that the parser drops. */
export class CsvCells implements Cells {
  readonly text: string[];
  readonly #raw: string;
  readonly #delimiter: string;
  #split?: string[];

  constructor({ record, raw }: RawRecord, delimiter: string) {
    this.text = record;
    this.#raw = raw;
    this.#delimiter = delimiter;
  }

  /** Quotes say nothing in a row that has them around every cell. */
  isMarked(position: number): boolean {
    return this.isQuoted(position) && this.text.some((cell, other) => cell !== "" && !this.isQuoted(other));
  }

  isQuoted(position: number): boolean {
    return isQuoted(this.#written(position));
  }

  padded(position: number): string {
    const written = this.#written(position);
    return isQuoted(written) ? (this.text[position] ?? "") : written;
  }

  #written(position: number): string {
    if (!this.#split) {
      const pieces = this.#raw.replace(/\n$/, "").split(this.#delimiter);
      // A cell that holds the delimiter lies in several pieces.
      const width = (cell: string) => cell.split(this.#delimiter).length;
      const isPlain = pieces.length === this.text.length;
      this.#split = isPlain ? pieces : this.text.map((cell) => pieces.splice(0, width(cell)).join(this.#delimiter));
    }
    return this.#split[position] ?? "";
  }
}
