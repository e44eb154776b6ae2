import { pipeline } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { messageOf } from "../../core/errors.ts";
import { count } from "../format.ts";
import type { Located } from "./json-lines.ts";
import {
  dialect,
  findHeader,
  firstRecord,
  type Header,
  headerKey,
  readableRecords,
  type SheetColumns,
} from "./sheet-header.ts";
import { InputError, type TextInput } from "./text.ts";

/** Trimmed cells; "" for a column that the sheet lacks. */
export type Row<Field extends string> = Record<Field, string>;

/** What is known of a sheet before its rows are read. */
export interface Table {
  header: Header<string>;
  /** As many as the start of the text holds. */
  firstRows: string[][];
  notify(notice: string, line?: number): void;
}

/** Reads the columns that are no fixed field. */
export interface OtherColumns<Value> {
  /** A row must not end before any of these. */
  positions: number[];
  /** Adds to a converted row, or throws as `convert` does. */
  complete(value: Value, cells: string[], line: number): Promise<Value>;
}

export interface Sheet<Field extends string, Value> extends SheetColumns<Field> {
  /** Throws for a row that makes no sense. The reader adds the file and line. */
  convert(row: Row<Field>): Value;
  /** Throws for a header that makes no sense. */
  otherColumns?(table: Table): OtherColumns<Value> | undefined;
  /** Hears of every line with text in it that was not read as a row, and of how other columns are read. */
  onSkip(notice: string): void;
}

async function* textAfter(chunks: AsyncIterable<string>, length: number): AsyncGenerator<string> {
  let left = length;
  for await (const chunk of chunks) {
    if (chunk.length > left) yield chunk.slice(left);
    left = Math.max(0, left - chunk.length);
  }
}

/** The header and all that follows it, each record with the line on which it starts. */
async function* recordsOf(input: TextInput, { delimiter, above }: Header<string>): AsyncGenerator<Located<string[]>> {
  const start = above.reduce((length, line) => length + line.length + 1, 0);
  // Counted as the parser goes, since a failure discards the records that it had ready.
  let next = above.length + 1;
  const starts: number[] = [];
  const parser = parse({
    ...dialect(delimiter),
    on_record(record, { lines }) {
      starts.push(next);
      next = above.length + lines + 1;
      return record;
    },
  });
  try {
    // A failure at either end shows in the iteration.
    for await (const value of pipeline(textAfter(input.chunks, start), parser, () => {})) {
      yield { value, line: starts.shift() as number };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const problem = error.code === "CSV_QUOTE_NOT_CLOSED" ? "a quote is never closed" : "text follows a closing quote";
    throw new InputError(input, next, `${problem}. Within a quoted cell, write a quote as "".`);
  }
}

function otherColumnsOf<Value>(
  input: TextInput,
  header: Header<string>,
  sheet: Pick<Sheet<string, Value>, "otherColumns" | "onSkip">,
): OtherColumns<Value> | undefined {
  // The last line of the head may be cut short.
  const lines = input.head.split("\n").slice(header.above.length + 1, -1);
  try {
    return sheet.otherColumns?.({
      header,
      firstRows: readableRecords(lines.join("\n"), header.delimiter),
      notify: (notice, line) => sheet.onSkip(`${input.name}${line ? `, line ${line}` : ""}: ${notice}`),
    });
  } catch (error) {
    throw new InputError(input, header.above.length + 1, messageOf(error));
  }
}

/** Streams CSV as people save it. A line that holds text is converted, reported to `onSkip`, or an error. */
export async function* readSheet<Field extends string, Value>(
  input: TextInput,
  sheet: Sheet<Field, Value>,
): AsyncGenerator<Located<Value>> {
  const header = findHeader(input, sheet);
  const fields = [...sheet.required, ...sheet.optional];
  const others = otherColumnsOf(input, header, sheet);
  const leastWidth = Math.max(...header.positions.values(), ...(others?.positions ?? [])) + 1;
  const convert = (cells: string[]) => {
    const entries = fields.map((field) => [field, cells[header.positions.get(field) ?? -1]?.trim() ?? ""]);
    return sheet.convert(Object.fromEntries(entries));
  };
  const readsAsRow = (text: string) => {
    const cells = firstRecord(text, header.delimiter);
    if (cells.length < Math.max(2, leastWidth)) return false;
    // A title that is padded with delimiters would do for a row that nobody has labelled.
    if (sheet.required.every((field) => !cells[header.positions.get(field) as number])) return false;
    try {
      convert(cells);
      return true;
    } catch {
      return false;
    }
  };
  const isBlank = (cells: string[]) => cells.every((cell) => cell.trim() === "");
  const repeatsHeader = (cells: string[]) =>
    header.cells.every((title, column) => headerKey(cells[column] ?? "") === headerKey(title));

  const stray = header.above.findIndex(readsAsRow);
  const headerLine = header.above.length + 1;
  if (stray >= 0)
    throw new InputError(input, stray + 1, `this row is above the header, which is on line ${headerLine}.`);
  if (header.above.some((text) => !isBlank(text.split(header.delimiter)))) {
    sheet.onSkip(`${input.name}: passed over ${count(header.above.length, "line")} above the header.`);
  }

  let usualWidth: number | undefined;
  for await (const { value: cells, line } of recordsOf(input, header)) {
    if (line === headerLine || isBlank(cells)) continue;
    if (repeatsHeader(cells)) {
      sheet.onSkip(`${input.name}, line ${line}: passed over a repeat of the header.`);
      continue;
    }
    usualWidth ??= cells.length;
    // An extra cell means that the others have shifted, unless every row ends in a spare delimiter.
    const spare = cells.slice(header.cells.length);
    const shifted = spare.length > 0 && (!isBlank(spare) || cells.length !== usualWidth);
    if (shifted || cells.length < leastWidth) {
      const advice = shifted ? ` Quote any value that holds ${JSON.stringify(header.delimiter)}.` : "";
      throw new InputError(
        input,
        line,
        `${count(cells.length, "cell")}, but the header has ${header.cells.length}.${advice}`,
      );
    }
    if (cells.some((cell) => cell.includes("\n") && cell.split("\n").slice(1).some(readsAsRow))) {
      throw new InputError(input, line, "a quote opens here and takes in the rows below. Close it, or remove it.");
    }
    let value: Value;
    try {
      value = convert(cells);
      if (others) value = await others.complete(value, cells, line);
    } catch (error) {
      throw new InputError(input, line, messageOf(error));
    }
    yield { value, line };
  }
}
