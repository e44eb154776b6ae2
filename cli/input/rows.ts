import { messageOf } from "../../core/errors.ts";
import type { Cells } from "./csv.ts";
import type { Header, SheetColumns } from "./sheet-header.ts";
import { atLine, InputError, placeIn, type TextInput } from "./text.ts";
import { type Report, type TextKind, textReader } from "./text-column.ts";

/** Trimmed cells; "" for a column that the sheet lacks. */
export type Row<Field extends string> = Record<Field, string>;

/** What is known of a sheet before its rows are read. */
export interface Table<Field extends string = string> extends Record<"notify" | "warn", Report> {
  header: Header<Field>;
  /** The rows that fit in the input's `head`. */
  firstRows: Cells[];
}

/** Reads the columns other than the sheet's fixed fields. */
export interface OtherColumns<Value> {
  /** A row must not end before any of these. */
  positions: number[];
  /** Those that may hold text, by position. */
  text: Map<number, TextKind | undefined>;
  /** Adds to a converted row, or throws as `convert` does. */
  complete(value: Value, cells: Cells, line: number): Promise<Value>;
}

export interface Sheet<Field extends string, Value> extends SheetColumns<Field> {
  /** The fields that hold text. Where one is NA, `convert` gets "". */
  text?: Partial<Record<Field, TextKind>>;
  /** Optional fields that only inform a message, so a row may end before them. */
  hints?: readonly Field[];
  /** Read NA as text in every column that may contain text. */
  keepNa?: boolean;
  /** Throws for a row that makes no sense. The reader adds the file and line. */
  convert(row: Row<Field>, header: Header<Field>): Value;
  /** Throws for a header that makes no sense. */
  otherColumns?(table: Table): OtherColumns<Value>;
  /** Called with a notice for each non-empty line that is skipped, and about how columns are read. */
  onSkip(notice: string): void;
  /** By default, `onSkip`. */
  onWarning?(warning: string): void;
}

export function reporters(input: TextInput, { onSkip, onWarning = onSkip }: Sheet<string, unknown>) {
  const said = new Set<string>();
  function reporter(say: (message: string) => void): Report {
    return (message, line, topic = message) => {
      if (!said.has(topic)) say(`${line ? placeIn(input, line) : input.name}: ${message}`);
      said.add(topic);
    };
  }
  return { notify: reporter(onSkip), warn: reporter(onWarning) };
}

/** Converts a row's fixed fields alone. */
export function convertRow<Field extends string, Value>(
  sheet: Sheet<Field, Value>,
  header: Header<Field>,
  text: string[],
) {
  const row = {} as Row<Field>;
  for (const field of [...sheet.required, ...sheet.optional]) {
    row[field] = text[header.positions.get(field) ?? text.length]?.trim() ?? "";
  }
  return sheet.convert(row, header);
}

/** Turns the rows under one header into values, whatever the file's format. */
export function rowReader<Field extends string, Value>(
  input: TextInput,
  sheet: Sheet<Field, Value>,
  table: Table<Field>,
) {
  const { header } = table;
  const others = atLine(input, header.line, () => sheet.otherColumns?.(table));
  const kinds = new Map(others?.text);
  for (const [field, position] of header.positions) kinds.set(position, sheet.text?.[field] ?? kinds.get(position));
  const texts = [...kinds].flatMap(([position, kind]) => {
    const column = { position, title: header.cells[position]?.trim() ?? "", keepNa: sheet.keepNa };
    return kind ? [{ position, read: textReader(column, kind, table) }] : [];
  });

  async function read(cells: Cells, line: number): Promise<Value> {
    const text = [...cells.text];
    try {
      for (const column of texts) text[column.position] = column.read(cells, line);
      const value = convertRow(sheet, header, text);
      return others ? await others.complete(value, { text, values: cells.values }, line) : value;
    } catch (error) {
      throw new InputError(input, line, messageOf(error));
    }
  }

  const needed = [...header.positions].flatMap(([field, position]) => (sheet.hints?.includes(field) ? [] : position));
  return { read, leastWidth: Math.max(...needed, ...(others?.positions ?? [])) + 1 };
}
