import { isRecord } from "../../core/json.ts";
import type { Located } from "./json-lines.ts";
import { type Cells, rowReader, type Sheet } from "./rows.ts";
import { headerOfKeys } from "./sheet-header.ts";
import { atLine, InputError, type TextInput } from "./text.ts";

type Fields = Record<string, unknown>;

/** Some writers leave out a key whose value is missing, so no one record need show every column. */
const RECORDS_SEARCHED = 1000;
const MOST_KEYS = 2000;

/** A row of a sheet as JSON, and not an episode. */
export function isFlat(value: unknown): value is Fields {
  return isRecord(value) && !Array.isArray(value.candidates) && value.cut !== true;
}

function flatRecord(input: TextInput, { value, line }: Located<unknown>, firstLine: number): Located<Fields> {
  if (isFlat(value)) return { value, line };
  const mixed = `this has candidates, and ${input.unit ?? "line"} ${firstLine} has none. Write all episodes in one form.`;
  throw new InputError(input, line, isRecord(value) ? mixed : "expected a JSON object.");
}

function isBlank(record: Fields): boolean {
  return Object.values(record).every((value) => value === null || (typeof value === "string" && value.trim() === ""));
}

/** As pandas writes a table by default: one object, which has an object for each column. */
function isWholeTable(batch: Located<Fields>[]): boolean {
  return batch.every(({ value }) => Object.values(value).every((each) => each && typeof each === "object"));
}

function cellsOf(record: Fields, keys: string[]): Cells {
  const values = keys.map((key) => (Object.hasOwn(record, key) ? record[key] : undefined));
  const text = values.map((value) =>
    typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? ""),
  );
  return { text, values, isMarked: () => true, padded: (position) => text[position] ?? "" };
}

/** Says each thing once, although a new key means a new reader. */
function once(report: (message: string) => void): (message: string) => void {
  const said = new Set<string>();
  return (message) => {
    if (!said.has(message)) report(message);
    said.add(message);
  };
}

/** Reads JSON objects as the rows of a sheet whose header is their keys. Null, or no key, is an empty cell. */
export async function* readFlatRecords<Field extends string, Value>(
  input: TextInput,
  records: AsyncIterable<Located<unknown>>,
  given: Sheet<Field, Value>,
): AsyncGenerator<Located<Value>> {
  const sheet = { ...given, onSkip: once(given.onSkip) };
  const known = new Set<string>();
  let keys: string[] = [];
  let reader: ReturnType<typeof rowReader<Field, Value>> | undefined;

  function newReader(batch: Located<Fields>[], line: number) {
    keys = [...known];
    if (keys.length > MOST_KEYS) throw new Error(`the records have over ${MOST_KEYS} different keys.`);
    if (!reader && isWholeTable(batch)) {
      throw new Error('expected a record for each episode, with a label. In pandas: to_json(orient="records").');
    }
    const firstRows = batch.map(({ value }) => cellsOf(value, keys));
    return rowReader(input, sheet, headerOfKeys(keys, line, sheet), firstRows);
  }

  async function* batches(): AsyncGenerator<Located<Fields>[]> {
    const batch: Located<Fields>[] = [];
    let firstLine: number | undefined;
    for await (const record of records) {
      firstLine ??= record.line;
      const flat = flatRecord(input, record, firstLine);
      // An empty row is no episode, and as one it would dilute the others.
      if (isBlank(flat.value)) continue;
      batch.push(flat);
      if (reader || batch.length === RECORDS_SEARCHED) yield batch.splice(0);
    }
    if (batch.length > 0) yield batch;
  }

  for await (const batch of batches()) {
    const start = batch[0]?.line ?? 1;
    for (const { value } of batch) for (const key in value) known.add(key);
    if (!reader || known.size > keys.length) reader = atLine(input, start, () => newReader(batch, start));
    for (const { value, line } of batch) yield { value: await reader.read(cellsOf(value, keys), line), line };
  }
}
