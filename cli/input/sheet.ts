import { pipeline } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { count } from "../format.ts";
import { type Cells, csvCells, dialect, firstRecord, readableRecords } from "./csv.ts";
import type { Located } from "./json-lines.ts";
import { hasRowNames, mayBeShifted, ROW_NAMES_ADVICE } from "./row-names.ts";
import { convertRow, reporters, rowReader, type Sheet } from "./rows.ts";
import { findHeader, headerKey } from "./sheet-header.ts";
import { InputError, type TextInput } from "./text.ts";

const isBlank = (cells: string[]) => cells.every((cell) => cell.trim() === "");

async function* textAfter(chunks: AsyncIterable<string>, length: number): AsyncGenerator<string> {
  let left = length;
  for await (const chunk of chunks) {
    if (chunk.length > left) yield chunk.slice(left);
    left = Math.max(0, left - chunk.length);
  }
}

/** All that follows the lines `above`, each record with the line on which it starts. */
async function* recordsOf(input: TextInput, delimiter: string, above: string[]): AsyncGenerator<Located<Cells>> {
  const start = above.reduce((length, line) => length + line.length + 1, 0);
  // Lines are counted as the parser goes, since a failure discards the records that it had ready.
  let next = above.length + 1;
  const located = (record: unknown, { lines }: { lines: number }): unknown => {
    const line = next;
    next = above.length + lines + 1;
    return { value: csvCells(record, delimiter), line };
  };
  const parser = parse({ ...dialect(delimiter), on_record: located as Options["on_record"] });
  try {
    yield* pipeline(textAfter(input.chunks, start), parser, () => {});
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const problem = error.code === "CSV_QUOTE_NOT_CLOSED" ? "a quote is never closed" : "text follows a closing quote";
    throw new InputError(input, next, `${problem}. Within a quoted cell, write a quote as "".`);
  }
}

/** Streams CSV as people save it. A line that holds text is converted, reported to `onSkip`, or an error. */
export async function* readSheet<Field extends string, Value>(
  input: TextInput,
  sheet: Sheet<Field, Value>,
): AsyncGenerator<Located<Value>> {
  const header = findHeader(input, sheet);
  const { delimiter, cells: titles } = header;
  const lines = input.head.split("\n");
  const [above, below] = [lines.slice(0, header.line - 1), lines.slice(header.line)];
  const keys = titles.map(headerKey);
  const repeatsHeader = (cells: string[]) => keys.every((key, at) => headerKey(cells[at] ?? "") === key);
  // The last line of the head may be cut short.
  const firstRows = readableRecords((below.length > 1 ? below.slice(0, -1) : below).join("\n"), delimiter).filter(
    ({ text }) => !isBlank(text) && !repeatsHeader(text),
  );
  const isNamed = hasRowNames(header, lines[header.line - 1] as string, firstRows);
  if (isNamed) {
    header.cells = ["", ...titles];
    for (const [field, position] of header.positions) header.positions.set(field, position + 1);
  }
  const { notify, warn } = reporters(input, sheet);
  const reader = rowReader(input, sheet, { header, firstRows, notify, warn });
  const leastWidth = isNamed ? header.cells.length : reader.leastWidth;

  /** `needs` is how many of the required fields must be filled. */
  function makesSense(cells: string[], needs: "every" | "some" | "none"): boolean {
    if (needs !== "none" && !sheet.required[needs]((field) => cells[header.positions.get(field) as number]))
      return false;
    try {
      convertRow(sheet, header, cells);
      return cells.length >= Math.max(2, leastWidth);
    } catch {
      return false;
    }
  }
  // Some required field must be filled, or a title padded with delimiters would look like an unlabelled row.
  const readsAsRow = (line: string) => makesSense(firstRecord(line, delimiter), "some");

  const stray = above.findIndex(readsAsRow) + 1;
  if (stray) throw new InputError(input, stray, `this row is above the header, which is on line ${header.line}.`);
  const hasTitle = above.some((line) => !isBlank(line.split(delimiter)));
  if (hasTitle) notify(`passed over ${count(above.length, "line")} above the header.`);
  if (isNamed) notify("passed over the row names, which have no header.");
  const isUnclear = mayBeShifted(header, firstRows, makesSense);

  let usualWidth: number | undefined;
  for await (const { value: record, line } of recordsOf(input, delimiter, above)) {
    const cells = record.text;
    if (line === header.line || isBlank(cells)) continue;
    if (repeatsHeader(cells)) {
      notify("passed over a repeat of the header.", line, `line ${line}`);
      continue;
    }
    usualWidth ??= cells.length;
    // An extra cell means that the others have shifted, unless every row ends in a spare delimiter.
    const spare = cells.slice(header.cells.length);
    const isLong = spare.length > 0 && (!isBlank(spare) || cells.length !== usualWidth);
    if (isLong || cells.length < leastWidth) {
      const advice = isLong ? ` Quote any value that holds ${JSON.stringify(delimiter)}. ${ROW_NAMES_ADVICE}` : "";
      throw new InputError(
        input,
        line,
        `${count(cells.length, "cell")}, but the header has ${header.cells.length}.${advice}`,
      );
    }
    if (isUnclear) {
      const problem = "the rows have more cells than the header has names, so it is unclear which column is which.";
      throw new InputError(input, line, `${problem} ${ROW_NAMES_ADVICE} Otherwise, name every column.`);
    }
    if (cells.some((cell) => cell.includes("\n") && cell.split("\n").slice(1).some(readsAsRow))) {
      throw new InputError(input, line, "a quote opens here and takes in the rows below. Close it, or remove it.");
    }
    yield { value: await reader.read(record, line), line };
  }
}
