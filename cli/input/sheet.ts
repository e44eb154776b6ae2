import { pipeline } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { count } from "../format.ts";
import { CsvCells, dialect, type RawRecord } from "./csv-cells.ts";
import type { Located } from "./json-lines.ts";
import { hasRowNames, mayHaveRowNames, ROW_NAMES_ADVICE, withRowNames } from "./row-names.ts";
import { rowReader, type Sheet } from "./rows.ts";
import { findHeader, firstRecord, type Header, headerKey, readableRecords } from "./sheet-header.ts";
import { InputError, type TextInput } from "./text.ts";

const isBlank = (cells: string[]) => cells.every((cell) => cell.trim() === "");

async function* textAfter(chunks: AsyncIterable<string>, length: number): AsyncGenerator<string> {
  let left = length;
  for await (const chunk of chunks) {
    if (chunk.length > left) yield chunk.slice(left);
    left = Math.max(0, left - chunk.length);
  }
}

/** The header and all that follows it, each record with the line on which it starts. */
async function* recordsOf(input: TextInput, { delimiter, above }: Header<string>): AsyncGenerator<Located<CsvCells>> {
  const start = above.reduce((length, line) => length + line.length + 1, 0);
  // Counted as the parser goes, since a failure discards the records that it had ready.
  let next = above.length + 1;
  const starts: number[] = [];
  const parser = parse({
    ...dialect(delimiter),
    raw: true,
    on_record(record, { lines }) {
      starts.push(next);
      next = above.length + lines + 1;
      return record;
    },
  });
  try {
    // A failure at either end shows in the iteration.
    for await (const record of pipeline(textAfter(input.chunks, start), parser, () => {})) {
      yield { value: new CsvCells(record as RawRecord, delimiter), line: starts.shift() as number };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const problem = error.code === "CSV_QUOTE_NOT_CLOSED" ? "a quote is never closed" : "text follows a closing quote";
    throw new InputError(input, next, `${problem}. Within a quoted cell, write a quote as "".`);
  }
}

function firstRowsOf({ head }: TextInput, { line, delimiter }: Header<string>): CsvCells[] {
  const lines = head.split("\n").slice(line);
  // The last line of the head may be cut short.
  return readableRecords((lines.length > 1 ? lines.slice(0, -1) : lines).join("\n"), delimiter);
}

/** Streams CSV as people save it. A line that holds text is converted, reported to `onSkip`, or an error. */
export async function* readSheet<Field extends string, Value>(
  input: TextInput,
  sheet: Sheet<Field, Value>,
): AsyncGenerator<Located<Value>> {
  const written = findHeader(input, sheet);
  const repeatsHeader = (cells: string[]) =>
    written.cells.every((title, column) => headerKey(cells[column] ?? "") === headerKey(title));
  const firstRows = firstRowsOf(input, written).filter(({ text }) => !isBlank(text) && !repeatsHeader(text));
  const rowNames = hasRowNames(input, written, firstRows);
  if (rowNames === "unclear") {
    const warning = `the rows have one cell more than the header, and the last is passed over. ${ROW_NAMES_ADVICE}`;
    (sheet.onWarning ?? sheet.onSkip)(`${input.name}: ${warning}`);
  }
  const isNamed = rowNames === "yes";
  const header = isNamed ? withRowNames(written) : written;
  const reader = rowReader(input, sheet, header, firstRows);
  const leastWidth = isNamed ? header.cells.length : reader.leastWidth;
  const readsAsRow = (text: string) => {
    const cells = firstRecord(text, header.delimiter);
    if (cells.length < Math.max(2, leastWidth)) return false;
    // A title that is padded with delimiters would do for a row that nobody has labelled.
    if (sheet.required.every((field) => !cells[header.positions.get(field) as number])) return false;
    try {
      reader.convert(cells);
      return true;
    } catch {
      return false;
    }
  };

  const stray = header.above.findIndex(readsAsRow);
  if (stray >= 0)
    throw new InputError(input, stray + 1, `this row is above the header, which is on line ${header.line}.`);
  if (header.above.some((text) => !isBlank(text.split(header.delimiter)))) {
    sheet.onSkip(`${input.name}: passed over ${count(header.above.length, "line")} above the header.`);
  }
  if (isNamed) sheet.onSkip(`${input.name}: passed over the row names, which have no header.`);

  let usualWidth: number | undefined;
  for await (const { value: record, line } of recordsOf(input, header)) {
    const cells = record.text;
    if (line === header.line || isBlank(cells)) continue;
    if (repeatsHeader(cells)) {
      sheet.onSkip(`${input.name}, line ${line}: passed over a repeat of the header.`);
      continue;
    }
    usualWidth ??= cells.length;
    // An extra cell means that the others have shifted, unless every row ends in a spare delimiter.
    const spare = cells.slice(header.cells.length);
    const shifted = spare.length > 0 && (!isBlank(spare) || cells.length !== usualWidth);
    if (shifted || cells.length < leastWidth) {
      const problem = [`${count(cells.length, "cell")}, but the header has ${header.cells.length}.`];
      if (shifted) problem.push(`Quote any value that holds ${JSON.stringify(header.delimiter)}.`);
      if (shifted && mayHaveRowNames(header, firstRows)) problem.push(ROW_NAMES_ADVICE);
      throw new InputError(input, line, problem.join(" "));
    }
    if (cells.some((cell) => cell.includes("\n") && cell.split("\n").slice(1).some(readsAsRow))) {
      throw new InputError(input, line, "a quote opens here and takes in the rows below. Close it, or remove it.");
    }
    yield { value: await reader.read(record, line), line };
  }
}
