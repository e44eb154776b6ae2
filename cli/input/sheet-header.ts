import { parse } from "csv-parse/sync";
import { CsvCells, dialect, type RawRecord } from "./csv-cells.ts";
import { atLine, InputError, type TextInput } from "./text.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const LINES_SEARCHED = 100;

export interface SheetColumns<Field extends string> {
  required: readonly Field[];
  optional: readonly Field[];
  /** Headers that stand in for the fields' own names. A renamed column must be there. */
  renamed?: ReadonlyMap<string, string>;
}

export interface Header<Field extends string> {
  line: number;
  delimiter: string;
  cells: string[];
  positions: Map<Field, number>;
  /** The lines before it. */
  above: string[];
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
export function readableRecords(text: string, delimiter: string): CsvCells[] {
  const records: unknown = parse(text, { ...dialect(delimiter), raw: true, skip_records_with_error: true });
  return (records as RawRecord[]).map((record) => new CsvCells(record, delimiter));
}

/** Headers match whatever their case, spacing and word separators. */
export function headerKey(header: string): string {
  return header
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_\p{Cf}-]|^#/gu, "");
}

/** −1 if no column has this title. Throws if two have. */
function findColumn(cells: string[], title: string): number {
  const keys = cells.map(headerKey);
  const position = keys.indexOf(headerKey(title));
  if (position === keys.lastIndexOf(headerKey(title))) return position;
  throw new Error(`two columns are called "${title}". Rename one.`);
}

/** Of the column that `--column FIELD=TITLE` names. */
export function positionOf({ cells }: Header<string>, title: string, field: string): number {
  const position = findColumn(cells, title);
  if (position < 0) throw new Error(`no column "${title}", which --column names for ${field}.`);
  return position;
}

function fieldsOf<Field extends string>({ required, optional, renamed = new Map() }: SheetColumns<Field>) {
  const fields = [...required, ...optional];
  const unknown = [...renamed.keys()].find((field) => !fields.includes(field as Field));
  if (unknown !== undefined) throw new Error(`--column: "${unknown}" is not one of ${fields.join(", ")}`);
  const titleOf = (field: Field): string => renamed.get(field) ?? field;
  const needed = fields.filter((field) => required.includes(field) || renamed.has(field));
  const quoted = (titles: string[]) => titles.map((title) => JSON.stringify(title)).join(", ");
  return {
    missingFrom(cells: string[]): Field[] {
      const keys = cells.map(headerKey);
      return needed.filter((field) => !keys.includes(headerKey(titleOf(field))));
    },
    describeMissing: (missing: Field[], cells: string[]) =>
      `no column ${quoted(missing.map(titleOf))} among ${quoted(cells.slice(0, 20)) || "the first lines"}. ` +
      `If it has another header, say so with --column ${missing[0]}=HEADER.`,
    positionsIn(cells: string[]): Map<Field, number> {
      const positions = fields.map((field) => [field, findColumn(cells, titleOf(field))] as const);
      return new Map(positions.filter(([, position]) => position >= 0));
    },
  };
}

/** The header that JSON records' keys make. Their numbers have a decimal point, as among commas. */
export function headerOfKeys<Field extends string>(
  cells: string[],
  line: number,
  columns: SheetColumns<Field>,
): Header<Field> {
  const fields = fieldsOf(columns);
  const missing = fields.missingFrom(cells);
  if (missing.length > 0) throw new Error(`no "candidates" list, and ${fields.describeMissing(missing, cells)}`);
  return { line, delimiter: ",", cells, positions: fields.positionsIn(cells), above: [] };
}

/** The header is the first line that, under some delimiter, names every column that is needed. */
export function findHeader<Field extends string>(input: TextInput, columns: SheetColumns<Field>): Header<Field> {
  const fields = fieldsOf(columns);
  const lines = input.head.split("\n");
  let nearest = { line: 1, cells: [] as string[], missing: fields.missingFrom([]) };
  for (let index = 0; index < Math.min(lines.length, LINES_SEARCHED); index++) {
    const line = index + 1;
    const text = lines.slice(index, index + LINES_SEARCHED).join("\n");
    // A line with one cell fits any delimiter, so the split into most cells goes first.
    const splits = DELIMITERS.map((delimiter) => ({ delimiter, cells: firstRecord(text, delimiter) }));
    for (const { delimiter, cells } of splits.sort((a, b) => b.cells.length - a.cells.length)) {
      const missing = fields.missingFrom(cells);
      if (
        missing.length < nearest.missing.length ||
        (nearest.cells.length < 2 && cells.length >= 2 && missing.length === nearest.missing.length)
      ) {
        nearest = { line, cells, missing };
      }
      if (missing.length > 0) continue;
      const positions = atLine(input, line, () => fields.positionsIn(cells));
      return { line, delimiter, cells, positions, above: lines.slice(0, index) };
    }
  }
  const advice = nearest.cells.length < 2 ? " Commas, semicolons, tabs or | must lie between cells." : "";
  throw new InputError(input, nearest.line, fields.describeMissing(nearest.missing, nearest.cells) + advice);
}
