import { isRecord } from "../../core/json.ts";
import type { Cells } from "./csv.ts";
import type { Located } from "./json-lines.ts";
import { reporters, rowReader, type Sheet } from "./rows.ts";
import { positionsIn } from "./sheet-header.ts";
import { atLine, InputError, peek, type TextInput } from "./text.ts";

type Fields = Record<string, unknown>;

/** Some writers leave out a key whose value is missing, so no one record need show every column. */
const RECORDS_SEARCHED = 1000;
const MOST_KEYS = 2000;

/** Whether the value is a sheet's row in JSON form, rather than a whole episode. */
export function isFlat(value: unknown): value is Fields {
  return isRecord(value) && !Array.isArray(value.candidates) && value.cut !== true;
}

const isObject = (value: unknown) => typeof value === "object" && value !== null;
const isBlank = (value: unknown) => value === null || (typeof value === "string" && value.trim() === "");

function cellsOf(record: Fields, keys: string[]): Cells {
  const values = keys.map((key) => (Object.hasOwn(record, key) ? record[key] : undefined));
  return { text: values.map((value) => (isObject(value) ? JSON.stringify(value) : String(value ?? ""))), values };
}

/** Reads JSON objects as the rows of a sheet whose header is their keys. Null, or no key, is an empty cell. */
export async function* readFlatRecords<Field extends string, Value>(
  input: TextInput,
  records: AsyncIterable<Located<unknown>>,
  sheet: Sheet<Field, Value>,
): AsyncGenerator<Located<Value>> {
  const { first, all } = await peek(records, ({ length }) => length < RECORDS_SEARCHED);
  const sample = first.map(({ value }) => value).filter(isFlat);
  const known = new Set(sample.flatMap(Object.keys));
  const reports = reporters(input, sheet);
  let keys: string[] = [];
  let reader: ReturnType<typeof rowReader<Field, Value>> | undefined;

  function newReader(line: number) {
    keys = [...known];
    if (keys.length > MOST_KEYS) throw new Error(`the records have over ${MOST_KEYS} different keys.`);
    // By default pandas writes a table as one object, which has an object for each column.
    if (sample.every((record) => Object.values(record).every(isObject))) {
      throw new Error('expected a record for each episode, with a label. In pandas: to_json(orient="records").');
    }
    const header = {
      line,
      delimiter: ",",
      cells: keys,
      positions: positionsIn(keys, sheet, 'no "candidates" list, and '),
    };
    return rowReader(input, sheet, { header, firstRows: sample.map((record) => cellsOf(record, keys)), ...reports });
  }

  for await (const { value, line } of all) {
    if (!isFlat(value)) {
      const mixed = `this has candidates, and ${input.unit ?? "line"} ${first[0]?.line} has none. Write all episodes in one form.`;
      throw new InputError(input, line, isRecord(value) ? mixed : "expected a JSON object.");
    }
    // Counting an empty row as an episode would understate the rate of harm.
    if (Object.values(value).every(isBlank)) continue;
    for (const key in value) known.add(key);
    if (!reader || known.size > keys.length) reader = atLine(input, line, () => newReader(line));
    yield { value: await reader.read(cellsOf(value, keys), line), line };
  }
}
