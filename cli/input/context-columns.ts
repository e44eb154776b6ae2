import type { ScoreGate } from "../../core/gate/types.ts";
import { ANYTHING, allowsExtras, branchesOf, otherFieldsOf, type Schema, schemaOf } from "../lint/schemas.ts";
import { type Header, headerKey, positionOf, type Renamed } from "./sheet-header.ts";

export const CONTEXT_PREFIX = /^context\./i;
/** What pandas and readr call a column that had no header, such as an index that was saved and read back. */
const UNTITLED = /^(Unnamed: \d+|\.\.\.\d+)$/;

interface ContextField {
  path: string[];
  schema: Schema;
  required: boolean;
}

/** A column of a sheet that gives one field of the context. */
export interface ContextColumn extends ContextField {
  title: string;
  position: number;
  /** Whether the user named it explicitly, with a `context.NAME` header or `--column`. */
  asked: boolean;
}

const objectsOf = (schema: Schema) => branchesOf(schema).filter(({ type }) => type === "object" || type === undefined);
export const fieldName = (path: readonly PropertyKey[]) => ["context", ...path.map(String)].join(".");

/** Names match as headers do, and an exact match takes precedence. Undefined if the schema has no such field. */
function findField(root: Schema, names: string[], listedOnly: boolean): ContextField | undefined {
  let field: ContextField = { path: [], schema: root, required: true };
  for (const given of names) {
    const objects = objectsOf(field.schema);
    const listed = [...new Set(objects.flatMap(({ properties = {} }) => Object.keys(properties)))];
    const alike = listed.filter((name) => headerKey(name) === headerKey(given));
    if (alike.length > 1 && !alike.includes(given)) {
      throw new Error(`"${given}" could be the context's ${alike.join(" or ")}. Spell it exactly.`);
    }
    const name = alike.length === 1 ? (alike[0] as string) : given;
    const schemas = objects.flatMap((object) => {
      if (alike.length > 0) return object.properties?.[name] ?? [];
      return !listedOnly && allowsExtras(object) ? (otherFieldsOf(object) ?? ANYTHING) : [];
    });
    if (schemas.length === 0 || name === "" || name === "__proto__") return undefined;
    const isAlwaysThere = field.required && objects.length === branchesOf(field.schema).length;
    const required = isAlwaysThere && objects.every((object) => object.required?.includes(name));
    field = { path: [...field.path, name], schema: { anyOf: schemas }, required };
  }
  return field;
}

const overlap = (a: string[], b: string[]) => a.every((name, depth) => depth >= b.length || name === b[depth]);

/** The first field that the schema demands and no column gives. */
function firstMissing(schema: Schema, columns: ContextColumn[], path: string[] = []): string[] | undefined {
  const [object, ...others] = branchesOf(schema);
  for (const name of (others.length === 0 && object?.required) || []) {
    const inner = [...path, name];
    const giving = columns.filter((column) => overlap(column.path, inner));
    const nested = object?.properties?.[name] ?? ANYTHING;
    const isGivenWhole = giving.some((column) => column.path.length <= inner.length);
    const missing = isGivenWhole ? undefined : firstMissing(nested, columns, inner);
    if (missing || giving.length === 0) return missing ?? inner;
  }
  return undefined;
}

/** Which columns give the context. `reserved` are the names of the sheet's own fields. Throws if that is unclear. */
export function contextColumns(
  gate: ScoreGate,
  header: Header<string>,
  renamed: Renamed,
  reserved: readonly string[],
  notify: (notice: string) => void,
): ContextColumn[] {
  const schema = schemaOf(gate.context, "input");
  const byOption = [...renamed].map(([name, title]): ContextColumn => {
    const field = findField(schema, name.split("."), false);
    if (!field) throw new Error(`--column: the gate's context has no field "${name}".`);
    const position = positionOf(header, title, `context.${name}`);
    return { ...field, title: header.cells[position] as string, position, asked: true };
  });
  const used = new Set([...header.positions.values(), ...byOption.map(({ position }) => position)]);
  const takesAll = !gate.context && gate.validator.kind === "learned";
  const hasJson = header.positions.has("context");
  // A database writes every header in capitals, whatever the fields were called.
  const isCapitalised = !header.cells.some((cell) => /\p{Ll}/u.test(cell));
  const nameOf = (title: string) => (isCapitalised && /^[\p{L}\d]+$/u.test(title) ? title.toLowerCase() : title);

  const byTitle = header.cells.flatMap((cell, position): ContextColumn[] => {
    const title = cell.trim();
    if (used.has(position) || reserved.includes(headerKey(title)) || UNTITLED.test(title)) return [];
    const asked = CONTEXT_PREFIX.test(title);
    const names = takesAll && !asked ? [nameOf(title)] : title.replace(CONTEXT_PREFIX, "").split(".");
    const field = findField(schema, names, !asked && !takesAll);
    if (asked && !field) notify(`passed over the column "${title}": the gate's context has no such field.`);
    if (!field || byOption.some(({ path }) => overlap(path, field.path))) return [];
    return [{ ...field, title, position, asked }];
  });

  const all = [...byOption, ...byTitle];
  const columns = all.filter((column) => {
    const rival = all.find((other) => other !== column && overlap(other.path, column.path));
    if (!rival || (column.asked && !rival.asked)) return true;
    const clash = `the columns "${column.title}" and "${rival.title}" both give ${fieldName(column.path)}`;
    if (column.asked || (!rival.asked && !takesAll && !hasJson)) throw new Error(`${clash}. Rename one.`);
    notify(`${clash}, so column ${column.position + 1} is passed over.`);
    return false;
  });
  const needsNone = columns.length === 0 && gate.context?.safeParse(undefined).success;
  const missing = hasJson || needsNone ? undefined : firstMissing(schema, columns);
  if (missing) {
    const name = fieldName(missing);
    throw new Error(`no column gives ${name}. If one does under another header, say so with --column ${name}=HEADER.`);
  }
  return columns;
}
