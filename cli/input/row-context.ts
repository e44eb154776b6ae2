import { isDeepStrictEqual } from "node:util";
import { copyOf } from "../../core/decide/copies.ts";
import { messageOf } from "../../core/errors.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { isRecord, toJson } from "../../core/json.ts";
import { scorerOf } from "../../core/scorers/index.ts";
import { shown } from "./cells.ts";
import { type ContextColumn, fieldName } from "./context-columns.ts";
import type { Cells } from "./csv.ts";
import { contextReads } from "./field-reads.ts";
import { isMissing } from "./missing.ts";
import { NumberReader } from "./numbers.ts";
import type { Table } from "./rows.ts";
import { typedColumn } from "./typed-cells.ts";

type Fields = Record<string, unknown>;

/** A spreadsheet may have added a currency sign, or a converter to JSON put every value in quotes. */
const LIKE_NO_TEXT = /^(true|false|-?\p{Sc}?\s?-?[1-9][\d.,]*\s?\p{Sc}?|\p{Sc}?\s?-?0([.,]\d+)?\s?\p{Sc}?)$/iu;

const fieldOf = (value: unknown, name: string) =>
  isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;

/** Whether there is a value at this path, other than null or empty text. */
export const isGiven = (value: unknown, path: string[]) => (path.reduce(fieldOf, value) ?? "") !== "";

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
  const shared = new NumberReader(header.delimiter);
  const columns = given.map((column) => {
    // A column that nobody asked for may contain anything, so it must not decide the other columns' decimal mark.
    const numbers = gate.context || column.asked ? shared : new NumberReader(header.delimiter);
    return { ...column, ...typedColumn(column, numbers, firstRows) };
  });

  async function contextOf({ text, values }: Cells, line: number, action: Action, json: unknown): Promise<unknown> {
    const cellOf = ({ position }: ContextColumn) => text[position]?.trim() ?? "";
    if (json !== undefined && !isRecord(json)) {
      const asked = columns.find((column) => column.asked && !isMissing(cellOf(column)));
      if (asked) throw new Error(`context is not a JSON object, so ${asked.title} cannot be added to it.`);
      return json;
    }
    const context: Fields = json ?? {};
    const fromCells: ContextColumn[] = [];
    const doubtful = new Map<ContextColumn, string>();
    for (const column of columns) {
      const { title, path, asked } = column;
      const cell = cellOf(column);
      const stated = json && path.reduce(fieldOf, json);
      if (stated !== undefined && (typeof stated === "string" ? cell === "" : isMissing(cell))) continue;
      try {
        const value = column.read(cell, values);
        if (!gate.context && typeof value === "string" && LIKE_NO_TEXT.test(value)) {
          const advice = "If checks send a number or a boolean, write it as one.";
          notify(`${title} is ${shown(value)}, so the gate gets text. ${advice}`, line, title);
        }
        if (stated === undefined) fromCells.push(column);
        if (stated === undefined && value !== undefined) put(context, path, value);
        else if (!isDeepStrictEqual(value, stated))
          throw new Error(`but the context column has ${toJson(stated).slice(0, 80)}.`);
      } catch (error) {
        const problem = `${title} is ${shown(cell)}, ${messageOf(error)}`;
        if (asked || (gate.context && stated === undefined)) throw new Error(problem);
        if (stated === undefined) put(context, path, cell);
        doubtful.set(column, `${problem}${stated === undefined ? "" : " Keep one of the two."}`);
      }
    }
    // An invalid cell may have been misread, so it is an error. A missing value only fails its episode, as it would
    // live.
    for (const { path, message } of gate.context?.safeParse(copyOf(context)).error?.issues ?? []) {
      const column = fromCells.find((each) => each.path.every((name, depth) => name === path[depth]));
      if (!column) continue;
      const cell = `${column.title} is ${shown(cellOf(column))}`;
      if (isGiven(context, column.path)) throw new Error(`${cell}, which does not fit ${fieldName(path)}: ${message}`);
      notify(`${cell}, so its episode fails, as such a check would. There may be more below.`, line, column.title);
    }
    if (doubtful.size === 0) return context;
    // A column that nobody asked for may be a note, which must not stop the run. A learned gate shows whether it reads
    // the column. Another validator may be slow or remote, so it is not run to find out.
    const reads = scorerOf(gate).isFitted ? await contextReads(gate, action, context) : null;
    for (const [{ title, path }, problem] of doubtful) {
      if (reads?.fields.has(path[0] as string)) throw new Error(problem);
      const taken = toJson(path.reduce(fieldOf, context)).slice(0, 80);
      if (!reads) notify(`${problem} The gate gets ${taken}. There may be more below.`, line, title);
    }
    return context;
  }

  return { contextOf, textKinds: columns.map(({ position, textKind }) => [position, textKind] as const) };
}
