import { branchesOf, type Schema } from "../lint/schemas.ts";
import { booleanOf, EXCEL_BOOLEANS } from "./cells.ts";
import { isPythonLiteral, parsedOrText, parseJson } from "./json-text.ts";
import { isMissing } from "./missing.ts";
import type { NumberReader } from "./numbers.ts";
import type { TextKind } from "./text-column.ts";

// What these throw goes on from `COLUMN is "CELL", `.

type Numbers = Pick<NumberReader, "read">;

/** Undefined leaves the field out. */
export type CellReader = (cell: string) => unknown;

/** A column of the context. */
interface Typed {
  title: string;
  schema: Schema;
  required: boolean;
}

const LEADING_ZERO = /^0\d/;
const LIKE_JSON = /^[[{]/;
const SAY_WHICH = "Give the gate a context schema that says which it is.";

function isRounded(cell: string, value: number): boolean {
  return /^[+-]?\d+$/.test(cell) && BigInt(cell) !== BigInt(value);
}

/** For a column of no stated type. All its cells must turn out alike, or ids such as 7 and 007 would part ways. */
function untypedReader(title: string, numbers: Numbers): CellReader {
  let first: { cell: string; type: string } | undefined;
  const guess = (cell: string) => {
    if (/^(true|false)$/i.test(cell)) return booleanOf(cell);
    if (first?.type !== "string" && EXCEL_BOOLEANS.has(cell)) return EXCEL_BOOLEANS.get(cell);
    const number = LEADING_ZERO.test(cell) ? undefined : numbers.read(cell);
    return number === undefined || isRounded(cell, number) ? cell : number;
  };
  const wordFor = (type: string) => (type === "string" ? "text" : `a ${type}`);
  return (cell) => {
    if (cell === "") return undefined;
    if (LIKE_JSON.test(cell) && parsedOrText(cell) !== cell)
      throw new Error(`which could be text or JSON. ${SAY_WHICH}`);
    if (isPythonLiteral(cell)) return parseJson(cell, title);
    const value = guess(cell);
    first ??= { cell, type: typeof value };
    if (first.type === typeof value) return value;
    const above = JSON.stringify(first.cell.slice(0, 80));
    throw new Error(`which is ${wordFor(typeof value)}, but ${above} above is ${wordFor(first.type)}. ${SAY_WHICH}`);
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

/** Undefined if the column cannot hold text. */
export function textKindOf({ schema, required }: Typed): TextKind | undefined {
  const { words, types, nullable, isUntyped } = typesOf(schema);
  if (!isUntyped && !types.has("string") && words.length === 0) return undefined;
  return { listed: words, required: required && !nullable };
}

/** Reads a flat JSON record's value, which keeps its own type unless the schema states another. */
export function valueReader(
  { schema, required }: Typed,
  readCell: CellReader,
): (value: unknown, cell: string) => unknown {
  const { types, nullable, isUntyped } = typesOf(schema);
  return (value, cell) => {
    if (value === null && nullable) return null;
    if ((value ?? null) === null && required && !nullable) throw new Error("but the gate's context needs it.");
    if (isUntyped) return cell === "" ? undefined : value;
    const fits = types.has(typeof value) && typeof value !== "object";
    if (!fits && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      throw new Error("a number too long to be read exactly. Write it in quotes.");
    }
    return fits && cell !== "" ? value : readCell(cell);
  };
}

/** Reads a column's cells as the type that its schema states. */
export function cellReader({ title, schema, required }: Typed, numbers: Numbers): CellReader {
  const { words, types, nullable, isUntyped } = typesOf(schema);
  if (isUntyped) return untypedReader(title, numbers);
  const takesJson = types.has("object") || types.has("array");
  const expected = [
    ...words.map((word) => JSON.stringify(word)),
    ...(types.has("number") ? ["a number"] : []),
    ...(types.has("boolean") ? ["true or false"] : []),
    ...(takesJson ? ["JSON"] : []),
  ].join(", or ");

  return (cell) => {
    if (cell === "" && !required) return undefined;
    if (cell === "" && nullable) return null;
    if (types.has("string") || words.includes(cell)) return cell;
    const alike = words.filter((word) => word.toLowerCase() === cell.toLowerCase());
    if (alike.length === 1) return alike[0];
    const number = types.has("number") ? numbers.read(cell) : undefined;
    if (number !== undefined && isRounded(cell, number)) throw new Error("which a number cannot hold exactly.");
    if (number !== undefined) return number;
    const boolean = types.has("boolean") ? booleanOf(cell) : undefined;
    if (boolean !== undefined) return boolean;
    if (takesJson && LIKE_JSON.test(cell)) return parseJson(cell, title);
    // Among categories, "none" or a quoted "NA" is more likely one that the schema lacks.
    if (isMissing(cell) && words.length === 0 && (nullable || !required)) return nullable ? null : undefined;
    throw new Error(`not ${expected}.`);
  };
}
