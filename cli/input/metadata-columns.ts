import { isRecord } from "../../core/json.ts";
import { shown } from "./cells.ts";
import { parsedOrText } from "./json-text.ts";
import { type Header, headerKey, positionOf, type Renamed } from "./sheet-header.ts";

/** `metadata`, or `metadata.NAME`. */
export const METADATA_FIELD = /^metadata(?:\.(.+))?$/i;

export interface MetadataColumn {
  /** The field's name. Undefined for a column that contains all the metadata as JSON. */
  name: string | undefined;
  position: number;
}

/** `renamed` has the headers that `--column` gave, by `metadata` or `metadata.NAME`. */
export function metadataColumns(header: Header<string>, renamed: Renamed): MetadataColumn[] {
  const columnOf = (field: string, position: number) => ({ name: METADATA_FIELD.exec(field)?.[1], position });
  const byOption = [...renamed].map(([field, title]) => columnOf(field, positionOf(header, title, field)));
  const byTitle = header.cells.flatMap((cell, position) => {
    const title = headerKey(cell) === "metadata" ? "metadata" : cell.trim();
    return METADATA_FIELD.test(title) ? [columnOf(title, position)] : [];
  });
  return [...byOption, ...byTitle.filter(({ name }) => !byOption.some((column) => column.name === name))];
}

/**
 * A cell that is not a JSON object is returned unchanged. Logs often have one, and it matters only if a rule reads it.
 */
export function metadataOf(columns: MetadataColumn[], cells: string[]): unknown {
  const fields = new Map<string, unknown>();
  for (const { name, position } of columns) {
    const cell = cells[position]?.trim() ?? "";
    if (cell === "") continue;
    const given = name === undefined ? parsedOrText(cell) : { [name]: cell };
    if (!isRecord(given)) return given;
    for (const [field, value] of Object.entries(given)) {
      if (fields.has(field) && fields.get(field) !== value) {
        throw new Error(`two columns give metadata.${field}, and differ: one is ${shown(String(value))}. Keep one.`);
      }
      fields.set(field, value);
    }
  }
  return fields.size > 0 ? Object.fromEntries(fields) : undefined;
}
