import { messageOf } from "../../core/errors.ts";
import { branchesOf, type Schema } from "../lint/schemas.ts";
import type { NumberReader } from "./numbers.ts";

// What these throw goes on from `COLUMN is "CELL", `.

type Numbers = Pick<NumberReader, "read">;

/** Undefined leaves the field out. */
export type CellReader = (cell: string) => unknown;

const BOOLEANS = new Map([
  ...["true", "yes", "y", "t", "1", "1.0"].map((word) => [word, true] as const),
  ...["false", "no", "n", "f", "0", "0.0"].map((word) => [word, false] as const),
]);
const NO_VALUE = /^(null|none|na|n\/a|#n\/a|nan)$/i;
const LEADING_ZERO = /^0\d/;
const LIKE_JSON = /^[[{]/;
const SAY_WHICH = "Give the gate a context schema that says which it is.";

function isRounded(cell: string, value: number): boolean {
  return /^[+-]?\d+$/.test(cell) && BigInt(cell) !== BigInt(value);
}

function isJson(cell: string): boolean {
  try {
    JSON.parse(cell);
    return true;
  } catch {
    return false;
  }
}

/** For a column of no stated type. All its cells must turn out alike, or ids such as 7 and 007 would part ways. */
function untypedReader(numbers: Numbers): CellReader {
  let first: { cell: string; type: string } | undefined;
  const guess = (cell: string) => {
    if (/^(true|false)$/i.test(cell)) return BOOLEANS.get(cell.toLowerCase());
    const number = LEADING_ZERO.test(cell) ? undefined : numbers.read(cell);
    return number === undefined || isRounded(cell, number) ? cell : number;
  };
  const wordFor = (type: string) => (type === "string" ? "text" : `a ${type}`);
  return (cell) => {
    if (cell === "") return undefined;
    if (LIKE_JSON.test(cell) && isJson(cell)) throw new Error(`which could be text or JSON. ${SAY_WHICH}`);
    const value = guess(cell);
    first ??= { cell, type: typeof value };
    if (first.type === typeof value) return value;
    const above = JSON.stringify(first.cell.slice(0, 80));
    throw new Error(`which is ${wordFor(typeof value)}, but ${above} above is ${wordFor(first.type)}. ${SAY_WHICH}`);
  };
}

function parseJson(cell: string): unknown {
  try {
    return JSON.parse(cell);
  } catch (error) {
    throw new Error(`not JSON: ${messageOf(error)}`);
  }
}

/** Reads a column's cells as the type that `schema` states. */
export function cellReader(schema: Schema, required: boolean, numbers: Numbers): CellReader {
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
  if (types.has(undefined) || (types.has("string") && types.size > 1)) return untypedReader(numbers);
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
    if (types.has("boolean") && BOOLEANS.has(cell.toLowerCase())) return BOOLEANS.get(cell.toLowerCase());
    if (takesJson && LIKE_JSON.test(cell)) return parseJson(cell);
    // Among categories, "NA" and "none" are more likely ones that the schema lacks.
    if (NO_VALUE.test(cell) && words.length === 0 && (nullable || !required)) return nullable ? null : undefined;
    throw new Error(`not ${expected}.`);
  };
}
