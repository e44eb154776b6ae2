import { isDeepStrictEqual } from "node:util";
import { copyOf } from "../../core/decide/copies.ts";
import { messageOf } from "../../core/errors.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { isRecord, toJson } from "../../core/json.ts";
import { scorerOf } from "../../core/scorers/index.ts";
import { shown } from "./cells.ts";
import { type ContextColumn, fieldName } from "./context-columns.ts";
import { contextReads } from "./field-reads.ts";
import { isMissing } from "./missing.ts";
import { NumberReader } from "./numbers.ts";
import type { Cells, Table } from "./rows.ts";
import { type CellReader, cellReader, valueReader } from "./typed-cells.ts";

type Fields = Record<string, unknown>;
type Row = Pick<Cells, "text" | "values">;
type Column = ContextColumn & { read: CellReader; readValue: (value: unknown, cell: string) => unknown };

const LIKE_NO_TEXT = /^(true|false|-?\p{Sc}?\s?-?[1-9][\d.,]*\s?\p{Sc}?|\p{Sc}?\s?-?0([.,]\d+)?\s?\p{Sc}?)$/iu;

function valueAt(context: unknown, path: string[]): unknown {
  return path.reduce(
    (value, name) => (isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined),
    context,
  );
}

function put(context: Fields, path: string[], value: unknown): void {
  let holder = context;
  for (const name of path.slice(0, -1)) {
    if (!Object.hasOwn(holder, name)) holder[name] = {};
    if (!isRecord(holder[name])) throw new Error(`but in the context column ${name} is not an object.`);
    holder = holder[name];
  }
  holder[path.at(-1) as string] = value;
}

/** Builds each row's context from its columns, on top of what the JSON `context` column gives. */
export function contextReader(gate: ScoreGate, given: ContextColumn[], { header, firstRows, notify }: Table) {
  const reported = new Set<Column>();
  const shared = new NumberReader(header.delimiter);
  const columns = given.map((column): Column => {
    // A column that is there by chance may hold anything, so it has no say in how the others are read.
    const numbers = gate.context || column.asked ? shared : new NumberReader(header.delimiter);
    const read = cellReader(column, numbers);
    // A first pass shows the decimal mark before any cell that depends on it is read.
    const rehearse = cellReader(column, { read: (cell) => numbers.observe(cell)["."] });
    for (const { text } of firstRows) {
      try {
        rehearse(text[column.position]?.trim() ?? "");
      } catch {
        // It is reported in its turn, with its line.
      }
    }
    return { ...column, read, readValue: valueReader(column, read) };
  });

  async function contextOf(row: Row, line: number, action: Action, json: unknown): Promise<unknown> {
    const { text: cells, values } = row;
    if (json !== undefined && !isRecord(json)) {
      const asked = columns.find((column) => column.asked && !isMissing(cells[column.position]?.trim() ?? ""));
      if (asked) throw new Error(`context is not a JSON object, so ${asked.title} cannot be added to it.`);
      return json;
    }
    const context: Fields = json ?? {};
    const filled: Column[] = [];
    const doubtful = new Map<Column, string>();
    for (const column of columns) {
      const cell = cells[column.position]?.trim() ?? "";
      const stated = valueAt(context, column.path);
      if (stated !== undefined && (typeof stated === "string" ? cell === "" : isMissing(cell))) continue;
      try {
        const value = values ? column.readValue(values[column.position], cell) : column.read(cell);
        if (!gate.context) noteText(column, value, line);
        if (stated !== undefined && !isDeepStrictEqual(value, stated)) {
          throw new Error(`but the context column has ${toJson(stated).slice(0, 80)}.`);
        }
        if (stated === undefined && value !== undefined) put(context, column.path, value);
        if (stated === undefined) filled.push(column);
      } catch (error) {
        const problem = `${column.title} is ${shown(cell)}, ${messageOf(error)}`;
        if (column.asked || (gate.context && stated === undefined)) throw new Error(problem);
        if (stated === undefined) put(context, column.path, cell);
        doubtful.set(column, `${problem}${stated === undefined ? "" : " Keep one of the two."}`);
      }
    }
    validate(context, filled, cells);
    if (doubtful.size > 0) await weigh(doubtful, line, action, context);
    return context;
  }

  /** A spreadsheet may have added a currency sign, or a converter to JSON put every value in quotes. */
  function noteText(column: Column, value: unknown, line: number): void {
    if (typeof value !== "string" || reported.has(column) || !LIKE_NO_TEXT.test(value)) return;
    reported.add(column);
    const advice = "If checks send a number or a boolean, write it as one.";
    notify(`${column.title} is ${shown(value)}, so the gate gets text. ${advice}`, line);
  }

  /** A misread cell must not pass for a check that the gate would refuse. */
  function validate(context: Fields, filled: Column[], cells: string[]): void {
    for (const { path, message } of gate.context?.safeParse(copyOf(context)).error?.issues ?? []) {
      const column = filled.find((each) => each.path.every((name, depth) => name === path[depth]));
      if (!column) continue;
      const cell = shown(cells[column.position]?.trim() ?? "");
      throw new Error(`${column.title} is ${cell}, which does not fit ${fieldName(path)}: ${message}`);
    }
  }

  /**
   * A column that nobody asked for may be a note, which must not stop the run. A learned gate shows whether it reads
   * the column. Another validator may be slow or remote, so it is not run to find out.
   */
  async function weigh(doubtful: Map<Column, string>, line: number, action: Action, context: Fields): Promise<void> {
    const reads = scorerOf(gate).isFitted ? await contextReads(gate, action, context) : null;
    for (const [column, problem] of doubtful) {
      if (reads?.has(column.path[0] as string)) throw new Error(problem);
      if (reads || reported.has(column)) continue;
      reported.add(column);
      const taken = toJson(valueAt(context, column.path)).slice(0, 80);
      notify(`${problem} The gate gets ${taken}. There may be more below.`, line);
    }
  }

  return contextOf;
}
