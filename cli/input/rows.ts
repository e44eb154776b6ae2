import { messageOf } from "../../core/errors.ts";
import type { Header, SheetColumns } from "./sheet-header.ts";
import { atLine, InputError, placeIn, type TextInput } from "./text.ts";
import { type TextKind, textReader } from "./text-column.ts";

/** Trimmed cells; "" for a column that the sheet lacks. */
export type Row<Field extends string> = Record<Field, string>;

/** A line of CSV or a flat JSON record, by column. */
export interface Cells {
  text: string[];
  /** A JSON record's own values. */
  values?: unknown[];
  /** Whether the file marks the cell as text, as R does with quotes. */
  isMarked(position: number): boolean;
  /** The cell, with any spaces that the file has around it. */
  padded(position: number): string;
}

/** What is known of a sheet before its rows are read. */
export interface Table {
  header: Header<string>;
  /** As many as the start of the text holds. */
  firstRows: Cells[];
  notify(notice: string, line?: number): void;
  warn(warning: string, line: number): void;
}

/** Reads the columns that are no fixed field. */
export interface OtherColumns<Value> {
  /** A row must not end before any of these. */
  positions: number[];
  /** Those that may hold text, by position. */
  text: Map<number, TextKind>;
  /** Adds to a converted row, or throws as `convert` does. */
  complete(value: Value, cells: Pick<Cells, "text" | "values">, line: number): Promise<Value>;
}

export interface Sheet<Field extends string, Value> extends SheetColumns<Field> {
  /** The fields that hold text. Where one is NA, `convert` gets "". */
  text?: Partial<Record<Field, TextKind>>;
  /** NA is a value wherever text may be. */
  keepNa?: boolean;
  /** Throws for a row that makes no sense. The reader adds the file and line. */
  convert(row: Row<Field>, header: Header<Field>): Value;
  /** Throws for a header that makes no sense. */
  otherColumns?(table: Table): OtherColumns<Value> | undefined;
  /** Hears of every line with text in it that was not read as a row, and of how columns are read. */
  onSkip(notice: string): void;
  /** By default, `onSkip`. */
  onWarning?(warning: string): void;
}

/** Turns the rows under one header into values, whatever the file's format. */
export function rowReader<Field extends string, Value>(
  input: TextInput,
  sheet: Sheet<Field, Value>,
  header: Header<Field>,
  firstRows: Cells[],
) {
  const { onSkip, onWarning = onSkip, keepNa } = sheet;
  const placed = (message: string, line?: number) => `${line ? placeIn(input, line) : input.name}: ${message}`;
  const table: Table = {
    header,
    firstRows,
    notify: (notice, line) => onSkip(placed(notice, line)),
    warn: (warning, line) => onWarning(placed(warning, line)),
  };
  const others = atLine(input, header.line, () => sheet.otherColumns?.(table));
  const kinds = new Map(others?.text);
  for (const [field, position] of header.positions) {
    const kind = sheet.text?.[field];
    if (kind) kinds.set(position, kind);
  }
  const texts = [...kinds].map(([position, kind]) => ({ position, read: textReader(position, kind, table, keepNa) }));
  const fields = [...sheet.required, ...sheet.optional];
  /** How many cells a row needs, to reach every column that is read. */
  const leastWidth = Math.max(...header.positions.values(), ...(others?.positions ?? [])) + 1;

  /** The fixed fields alone. */
  function convert(text: string[]): Value {
    const entries = fields.map((field) => [field, text[header.positions.get(field) ?? -1]?.trim() ?? ""]);
    return sheet.convert(Object.fromEntries(entries), header);
  }

  async function read(cells: Cells, line: number): Promise<Value> {
    const text = [...cells.text];
    try {
      for (const column of texts) text[column.position] = column.read(cells, line);
      const value = convert(text);
      return others ? await others.complete(value, { text, values: cells.values }, line) : value;
    } catch (error) {
      throw new InputError(input, line, messageOf(error));
    }
  }

  return { leastWidth, convert, read };
}
