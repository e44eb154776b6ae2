import { branchesOf, type Schema } from "../lint/schemas.ts";
import { booleanOf, EXCEL_BOOLEANS } from "./cells.ts";
import type { ContextColumn } from "./context-columns.ts";
import type { Cells } from "./csv.ts";
import { isPythonLiteral, parsedOrText, parseJson } from "./json-text.ts";
import { isMissing } from "./missing.ts";
import type { NumberReader } from "./numbers.ts";

// The caller prefixes the errors thrown here with `COLUMN is "CELL", `.

const LEADING_ZERO = /^0\d/;
const LIKE_JSON = /^[[{]/;
const SAY_WHICH = "Give the gate a context schema that says which it is.";

const isRounded = (cell: string, value: number) => /^[+-]?\d+$/.test(cell) && BigInt(cell) !== BigInt(value);

/** For a column of no stated type. Its cells must share one type, or the id 7 would be a number and 007 text. */
function untypedReader(title: string, numbers: NumberReader): (cell: string) => unknown {
  let first: { cell: string; type: string } | undefined;
  const guess = (cell: string) => {
    if (/^(true|false)$/i.test(cell) || (first?.type !== "text" && EXCEL_BOOLEANS.has(cell))) return booleanOf(cell);
    const number = LEADING_ZERO.test(cell) ? undefined : numbers.read(cell);
    return number === undefined || isRounded(cell, number) ? cell : number;
  };
  return (cell) => {
    if (LIKE_JSON.test(cell) && parsedOrText(cell) !== cell)
      throw new Error(`which could be text or JSON. ${SAY_WHICH}`);
    if (isPythonLiteral(cell)) return parseJson(cell, "", title);
    const value = guess(cell);
    const type = typeof value === "string" ? "text" : `a ${typeof value}`;
    first ??= { cell, type };
    if (first.type === type) return value;
    throw new Error(
      `which is ${type}, but ${JSON.stringify(first.cell.slice(0, 80))} above is ${first.type}. ${SAY_WHICH}`,
    );
  };
}

function typesOf(schema: Schema) {
  const branches = branchesOf(schema);
  const listedIn = (branch: Schema) => branch.enum ?? ("const" in branch ? [branch.const] : []);
  const words = branches.flatMap(listedIn).filter((value) => typeof value === "string");
  const types = new Set(
    branches.flatMap((branch) => {
      const listed = listedIn(branch);
      if (listed.length === 0) return branch.type === "integer" ? "number" : branch.type;
      return listed.flatMap((value) => (value === null ? "null" : typeof value === "string" ? [] : typeof value));
    }),
  );
  const nullable = types.delete("null");
  return { words, types, nullable, isUntyped: types.has(undefined) || (types.has("string") && types.size > 1) };
}

/** Reads a column as the type that its schema states. Where `read` gives undefined, the field is left out. */
export function typedColumn(
  { title, position, schema, required }: ContextColumn,
  numbers: NumberReader,
  firstRows: Cells[],
) {
  const { words, types, nullable, isUntyped } = typesOf(schema);
  const readUntyped = untypedReader(title, numbers);
  const takesJson = types.has("object") || types.has("array");
  const kinds = [types.has("number") && "a number", types.has("boolean") && "true or false", takesJson && "JSON"];
  const expected = [...words.map((word) => JSON.stringify(word)), ...kinds].filter(Boolean).join(", or ");
  // The first rows show the decimal mark before any cell that depends on it is read.
  for (const { text } of isUntyped || types.has("number") ? firstRows : []) {
    const cell = text[position]?.trim() ?? "";
    if (!LEADING_ZERO.test(cell)) numbers.observe(cell);
  }

  function readCell(cell: string): unknown {
    if (isUntyped) return cell === "" ? undefined : readUntyped(cell);
    if (cell === "" && (!required || nullable)) return required ? null : undefined;
    if (types.has("string") || words.includes(cell)) return cell;
    const alike = words.filter((word) => word.toLowerCase() === cell.toLowerCase());
    if (alike.length === 1) return alike[0];
    const number = types.has("number") ? numbers.read(cell) : undefined;
    if (number !== undefined && isRounded(cell, number)) throw new Error("which a number cannot hold exactly.");
    const value = number ?? (types.has("boolean") ? booleanOf(cell) : undefined);
    if (value !== undefined) return value;
    if (takesJson && LIKE_JSON.test(cell)) return parseJson(cell, "", title);
    // Among categories, "none" or a quoted "NA" is more likely one that the schema lacks.
    if (cell === "" || (isMissing(cell) && words.length === 0)) return nullable ? null : undefined;
    throw new Error(`not ${expected}.`);
  }

  /** A flat JSON record's value keeps its own type, unless the schema states another. */
  function readValue(value: unknown, cell: string): unknown {
    if (value === null || value === undefined) return nullable && (value === null || required) ? null : undefined;
    if (cell !== "" && (isUntyped || (types.has(typeof value) && typeof value !== "object"))) return value;
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      throw new Error("a number too long to be read exactly. Write it in quotes.");
    }
    return readCell(cell);
  }

  const mayHoldText = isUntyped || types.has("string") || words.length > 0;
  return {
    textKind: mayHoldText ? { listed: words, required: required && !nullable } : undefined,
    read: (cell: string, values?: unknown[]) => (values ? readValue(values[position], cell) : readCell(cell)),
  };
}
