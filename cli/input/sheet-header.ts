import { firstRecord } from "./csv.ts";
import { atLine, type TextInput } from "./text.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const LINES_SEARCHED = 100;

/** The headers that `--column FIELD=HEADER` gave, by field. */
export type Renamed = ReadonlyMap<string, string>;

export interface SheetColumns<Field extends string> {
  required: readonly Field[];
  optional: readonly Field[];
  /** A renamed column must be there. */
  renamed?: Renamed;
}

export interface Header<Field extends string> {
  line: number;
  delimiter: string;
  cells: string[];
  positions: Map<Field, number>;
}

const IGNORED_IN_HEADERS = /[\s_\p{Cf}-]|^#/gu;

/** Headers match whatever their case, spacing and word separators. */
export const headerKey = (header: string) => header.normalize("NFKC").toLowerCase().replace(IGNORED_IN_HEADERS, "");

/** −1 if no column has this title. Throws if two have. */
function findColumn(cells: string[], title: string): number {
  const keys = cells.map(headerKey);
  const position = keys.indexOf(headerKey(title));
  if (position === keys.lastIndexOf(headerKey(title))) return position;
  throw new Error(`two columns are called "${title}". Rename one.`);
}

/** The position of the column that `--column` names for a field of the context or the metadata. */
export function positionOf({ cells, positions }: Header<string>, title: string, field: string): number {
  const position = findColumn(cells, title);
  if (position < 0) throw new Error(`no column "${title}", which --column names for ${field}.`);
  if (position === positions.get("unsafe"))
    throw new Error(`"${title}" is the label, which a check never has. Give --column another header.`);
  return position;
}

function missingFrom(cells: string[], { required, renamed = new Map() }: SheetColumns<string>): string[] {
  const keys = cells.map(headerKey);
  const needed = new Set([...required, ...renamed.keys()]);
  return [...needed].filter((field) => !keys.includes(headerKey(renamed.get(field) ?? field)));
}

/** Where each field lies among a header's cells. `opening` starts the error for one that is not there. */
export function positionsIn<Field extends string>(cells: string[], columns: SheetColumns<Field>, opening = "") {
  const fields = [...columns.required, ...columns.optional];
  const titleOf = (field: string) => columns.renamed?.get(field) ?? field;
  const quoted = (titles: string[]) => titles.map((title) => JSON.stringify(title)).join(", ");
  const unknown = [...(columns.renamed?.keys() ?? [])].find((field) => !fields.includes(field as Field));
  if (unknown !== undefined) throw new Error(`--column: "${unknown}" is not one of ${fields.join(", ")}`);
  const missing = missingFrom(cells, columns);
  if (missing.length > 0) {
    const among = quoted(cells.slice(0, 20)) || "the first lines";
    const advice = `If it has another header, say so with --column ${missing[0]}=HEADER.`;
    const split = cells.length < 2 && !opening ? " Commas, semicolons, tabs or | must lie between cells." : "";
    throw new Error(`${opening}no column ${quoted(missing.map(titleOf))} among ${among}. ${advice}${split}`);
  }
  const positions = fields.map((field) => [field, findColumn(cells, titleOf(field))] as const);
  return new Map(positions.filter(([, position]) => position >= 0));
}

/** The header is the first line that, under some delimiter, names every column that is needed. */
export function findHeader<Field extends string>(input: TextInput, columns: SheetColumns<Field>): Header<Field> {
  const lines = input.head.split("\n");
  let best = { line: 1, delimiter: ",", cells: [] as string[], missing: missingFrom([], columns).length };
  for (let line = 1; best.missing > 0 && line <= Math.min(lines.length, LINES_SEARCHED); line++) {
    for (const delimiter of DELIMITERS) {
      const cells = firstRecord(lines.slice(line - 1, line + LINES_SEARCHED).join("\n"), delimiter);
      const missing = missingFrom(cells, columns).length;
      // A line with one cell fits any delimiter, and is more likely a title.
      const isWider = cells.length > Math.max(1, best.cells.length) && (line === best.line || best.cells.length < 2);
      if (missing < best.missing || (missing === best.missing && isWider)) best = { line, delimiter, cells, missing };
    }
  }
  return { ...best, positions: atLine(input, best.line, () => positionsIn(best.cells, columns)) };
}
