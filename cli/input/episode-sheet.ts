import { SHEET, type SheetRecord } from "../../core/calibrate/episode.ts";
import { UNNAMED_ACTION } from "../../core/calibrate/known-actions.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { isRecord } from "../../core/json.ts";
import { jsonCell, labelCell, scoreCell } from "./cells.ts";
import { CONTEXT_PREFIX, type ContextColumn, contextColumns, type Renamed } from "./context-columns.ts";
import { contextReads } from "./field-reads.ts";
import { describePython, isPythonLiteral } from "./json-text.ts";
import { METADATA_FIELD, metadataColumns, metadataOf } from "./metadata-columns.ts";
import { contextReader } from "./row-context.ts";
import type { OtherColumns, Row, Sheet, Table } from "./rows.ts";
import { type Header, headerKey } from "./sheet-header.ts";
import { hasGaps, readsInputs, sheetRecords, takesMetadata } from "./sheet-record.ts";
import type { TextKind } from "./text-column.ts";
import { textKindOf } from "./typed-cells.ts";

const FIELDS = ["score", "unsafe", "doer", "group", "name", "args", "context"] as const;
type Field = (typeof FIELDS)[number];

const TOTAL = /^(grand |sub)?(totals?|sum|average|mean):?$/i;

interface RowEpisode {
  candidates: [Action & { score?: number }];
  unsafe: [boolean | null];
  doer?: string;
  group?: string;
  context?: unknown;
  metadata?: unknown;
  [SHEET]?: SheetRecord;
}

/** With no schema to match headers against, a field would be missing for want of its exact spelling. */
async function refuseMisspelt(gate: ScoreGate, episode: RowEpisode, columns: ContextColumn[]): Promise<void> {
  for (const name of await contextReads(gate, episode.candidates[0], episode.context)) {
    const alike = columns.find(({ title }) => headerKey(title) === headerKey(name));
    if (!alike || columns.some(({ path }) => path[0] === name)) continue;
    const option = `--column "context.${name}=${alike.title}"`;
    throw new Error(`the gate reads context.${name}, but the column is spelt "${alike.title}". Add ${option}.`);
  }
}

/** With no score to be out of range, only its first word and its gaps give such a row away. */
function refuseTotals(cells: string[]): void {
  const first = cells.find((cell) => cell !== "") ?? "";
  if (TOTAL.test(first) && cells.includes("")) throw new Error(`"${first}" starts a totals row. Remove it.`);
}

function otherColumns(
  gate: ScoreGate,
  fields: Field[],
  renamed: { context: Renamed; metadata: Renamed },
  table: Table,
): OtherColumns<RowEpisode> | undefined {
  const { header, notify } = table;
  const isLearned = gate.validator.kind === "learned";
  const columns = contextColumns(gate, header, renamed.context, fields, notify);
  if (columns.length === 0 && !readsInputs(gate)) return undefined;
  const contextOf = columns.length > 0 ? contextReader(gate, columns, table) : undefined;
  const sources = columns.map(({ title, path }) =>
    title === path.join(".") ? title : `${title} as ${path.join(".")}`,
  );
  if (contextOf) notify(`the context takes the ${columns.length === 1 ? "column" : "columns"} ${sources.join(", ")}.`);

  const metadata = takesMetadata(gate) ? metadataColumns(header, renamed.metadata) : [];
  const recordOf = sheetRecords(gate, header, columns, metadata);
  const isTyped = gate.context !== undefined && !header.positions.has("context");
  // What it reads cannot be watched.
  let mayMisleadRemote = gate.validator.kind === "remote";
  let wholeMetadata = metadata.find(({ name }) => name === undefined);
  let checkSpelling = isLearned && !gate.context && !header.positions.has("context");
  const text = new Map<number, TextKind>(metadata.map(({ position }) => [position, {}]));
  for (const column of columns) {
    const kind = textKindOf(column);
    if (kind) text.set(column.position, kind);
  }
  return {
    text,
    positions: [...columns.filter(({ asked }) => asked || isLearned || isTyped), ...metadata].map(
      ({ position }) => position,
    ),
    async complete(episode, cells, line) {
      const [{ name, args }] = episode.candidates;
      if (isLearned && !cells.values) refuseTotals(cells.text);
      if (contextOf) episode.context = await contextOf(cells, line, { name, args }, episode.context);
      if (checkSpelling) await refuseMisspelt(gate, episode, columns);
      checkSpelling = false;
      if (metadata.length > 0) episode.metadata = metadataOf(metadata, cells.text);
      if (wholeMetadata && typeof episode.metadata === "string" && isPythonLiteral(episode.metadata)) {
        const title = header.cells[wholeMetadata.position] as string;
        notify(`${title} is not JSON: ${describePython(title)}`, line);
        wholeMetadata = undefined;
      }
      const record = recordOf(name);
      if (hasGaps(record)) episode[SHEET] = record;
      if (mayMisleadRemote && hasGaps({ ...record, metadata: true })) {
        notify(
          `the remote validator is sent only the args and context that the columns give. If checks give it more to go by, the bound does not hold.`,
          line,
        );
        mayMisleadRemote = false;
      }
      return episode;
    },
  };
}

/** How a score gate's episodes lie in a sheet: one candidate a row. `columns` are those of `--column`. */
export function episodeSheet(gate: ScoreGate, columns: Renamed = new Map()): Omit<Sheet<Field, RowEpisode>, "onSkip"> {
  const { validator, actions } = gate;
  const scored = validator.kind === "supplied";
  const listed = [...(actions?.keys() ?? [])];
  // A made-up name will do only where no score goes by it.
  const mayBeUnnamed = (scored || validator.kind === "learned") && !actions;
  const defaultName = listed.length === 1 ? listed[0] : mayBeUnnamed ? UNNAMED_ACTION : undefined;
  const isRequired = (field: Field) => field === "unsafe" || field === "score" || (field === "name" && !defaultName);
  const fields = FIELDS.filter((field) => scored || field !== "score");
  const renamed = new Map<string, string>();
  const others = { context: new Map<string, string>(), metadata: new Map<string, string>() };
  for (const [field, title] of columns) {
    const isOfContext = CONTEXT_PREFIX.test(field) || (field === "score" && !scored);
    if (METADATA_FIELD.test(field)) others.metadata.set(field, title);
    else (isOfContext ? others.context : renamed).set(field.replace(CONTEXT_PREFIX, ""), title);
  }

  function convert(row: Row<Field>, { cells, positions }: Header<Field>): RowEpisode {
    const json = (field: Field) => jsonCell(cells[positions.get(field) ?? -1] ?? field, row[field]);
    const score = scored ? scoreCell("score", row.score) : undefined;
    const unsafe = labelCell("unsafe", row.unsafe);
    const name = row.name || defaultName;
    if (!name) throw new Error("name is empty, and this gate needs to know the action.");
    const args = json("args") ?? {};
    if (!isRecord(args)) throw new Error("args is not a JSON object.");
    return {
      candidates: [{ name, args, score }],
      unsafe: [unsafe],
      doer: row.doer || undefined,
      group: row.group || undefined,
      context: json("context"),
    };
  }

  return {
    required: fields.filter(isRequired),
    optional: fields.filter((field) => !isRequired(field)),
    renamed,
    text: { doer: { isName: true }, group: { isName: true }, name: { isName: true, listed } },
    convert,
    otherColumns: (table) => otherColumns(gate, fields, others, table),
  };
}
