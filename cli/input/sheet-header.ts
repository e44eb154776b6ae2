import type { Options } from "csv-parse";
import { parse } from "csv-parse/sync";
import { InputError, type TextInput } from "./text.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const LINES_SEARCHED = 100;

export interface SheetColumns<Field extends string> {
  required: readonly Field[];
  optional: readonly Field[];
  /** Headers that stand in for the fields' own names. A renamed column must be there. */
  renamed?: ReadonlyMap<string, string>;
}

export interface Header<Field extends string> {
  delimiter: string;
  cells: string[];
  positions: Map<Field, number>;
  /** The lines before it. */
  above: string[];
}

export function dialect(delimiter: string): Options {
  return { delimiter, record_delimiter: "\n", trim: true, relax_quotes: true, relax_column_count: true };
}

/** The cells of the first record in the text; none if it is not CSV. */
export function firstRecord(text: string, delimiter: string): string[] {
  try {
    return parse(text, { ...dialect(delimiter), to: 1 })[0] ?? [];
  } catch {
    return [];
  }
}

/** The records of a text that may be faulty, or end within one. */
export function readableRecords(text: string, delimiter: string): string[][] {
  return parse(text, { ...dialect(delimiter), skip_records_with_error: true });
}

/** Headers match whatever their case, spacing and word separators. */
export function headerKey(header: string): string {
  return header
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_\p{Cf}-]|^#/gu, "");
}

/** Of the column that `--column FIELD=TITLE` names. */
export function positionOf({ cells }: Header<string>, title: string, field: string): number {
  const keys = cells.map(headerKey);
  const position = keys.indexOf(headerKey(title));
  if (position < 0) throw new Error(`no column "${title}", which --column names for ${field}.`);
  if (position !== keys.lastIndexOf(headerKey(title)))
    throw new Error(`two columns are called "${title}". Rename one.`);
  return position;
}

/** The header is the first line that, under some delimiter, names every column that is needed. */
export function findHeader<Field extends string>(input: TextInput, columns: SheetColumns<Field>): Header<Field> {
  const { required, optional, renamed = new Map<string, string>() } = columns;
  const fields = [...required, ...optional];
  const unknown = [...renamed.keys()].find((field) => !fields.includes(field as Field));
  if (unknown !== undefined) throw new Error(`--column: "${unknown}" is not one of ${fields.join(", ")}`);
  const titleOf = (field: Field) => renamed.get(field) ?? field;
  const needed = fields.filter((field) => required.includes(field) || renamed.has(field));

  const lines = input.head.split("\n");
  let nearest = { line: 1, cells: [] as string[], missing: needed };
  for (let index = 0; index < Math.min(lines.length, LINES_SEARCHED); index++) {
    const text = lines.slice(index, index + LINES_SEARCHED).join("\n");
    // A line with one cell fits any delimiter, so the split into most cells goes first.
    const splits = DELIMITERS.map((delimiter) => ({ delimiter, cells: firstRecord(text, delimiter) }));
    for (const { delimiter, cells } of splits.sort((a, b) => b.cells.length - a.cells.length)) {
      const keys = cells.map(headerKey);
      const missing = needed.filter((field) => !keys.includes(headerKey(titleOf(field))));
      if (
        missing.length < nearest.missing.length ||
        (nearest.cells.length < 2 && cells.length >= 2 && missing.length === nearest.missing.length)
      ) {
        nearest = { line: index + 1, cells, missing };
      }
      if (missing.length > 0) continue;

      const positions = new Map<Field, number>();
      for (const field of fields) {
        const key = headerKey(titleOf(field));
        if (keys.indexOf(key) !== keys.lastIndexOf(key)) {
          throw new InputError(input, index + 1, `two columns are called "${titleOf(field)}". Rename one.`);
        }
        if (keys.includes(key)) positions.set(field, keys.indexOf(key));
      }
      return { delimiter, cells, positions, above: lines.slice(0, index) };
    }
  }
  const { line, cells, missing } = nearest;
  const quoted = (titles: string[]) => titles.map((title) => JSON.stringify(title)).join(", ");
  throw new InputError(
    input,
    line,
    `no column ${quoted(missing.map(titleOf))} among ${quoted(cells.slice(0, 20)) || "the first lines"}. ` +
      `If it has another header, say so with --column ${missing[0]}=HEADER.`,
  );
}
