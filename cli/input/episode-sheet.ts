import { SHEET, type SheetRecord } from "../../core/calibrate/episode.ts";
import { UNNAMED_ACTION } from "../../core/calibrate/known-actions.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { isRecord } from "../../core/json.ts";
import { jsonCell, labelCell, scoreCell } from "./cells.ts";
import { CONTEXT_PREFIX, contextColumns } from "./context-columns.ts";
import { refuseMisspelt } from "./field-reads.ts";
import { describePython, isPythonLiteral } from "./json-text.ts";
import { METADATA_FIELD, metadataColumns, metadataOf } from "./metadata-columns.ts";
import { isMissing } from "./missing.ts";
import { contextReader, isGiven } from "./row-context.ts";
import type { OtherColumns, Row, Sheet, Table } from "./rows.ts";
import type { Header, Renamed } from "./sheet-header.ts";
import { hasGaps, readsInputs, sheetRecords, takesMetadata } from "./sheet-record.ts";

const FIELDS = ["score", "unsafe", "doer", "group", "name", "args", "context"] as const;
type Field = (typeof FIELDS)[number];

const TOTAL = /^(grand |sub)?(totals?|sum|average|mean):?$/i;
const REMOTE_NOTICE =
  "the remote validator is sent only the args and context that the columns give. If live checks send it more than that, the bound does not hold.";

interface EpisodeSheet extends Omit<Sheet<Field, RowEpisode>, "onSkip"> {
  /** The columns for the context, the doer or the group that no row so far has filled. */
  emptyColumns(): string[];
}

interface RowEpisode {
  candidates: [Action & { score?: number }];
  unsafe: [boolean | null];
  doer?: string;
  group?: string;
  context?: unknown;
  metadata?: unknown;
  [SHEET]?: SheetRecord;
}

function otherColumns(
  gate: ScoreGate,
  fields: Field[],
  renamed: { context: Renamed; metadata: Renamed },
  filled: Map<string, boolean>,
  table: Table,
): OtherColumns<RowEpisode> {
  const { header, notify } = table;
  const isLearned = gate.validator.kind === "learned";
  const hasJson = header.positions.has("context");
  const columns = contextColumns(gate, header, renamed.context, fields, notify);
  const { contextOf, textKinds } = contextReader(gate, columns, table);
  const sources = columns.map(({ title, path }) =>
    title === path.join(".") ? title : `${title} as ${path.join(".")}`,
  );
  if (columns.length > 0) notify(`the context takes the column${columns.length > 1 ? "s" : ""} ${sources.join(", ")}.`);

  const metadata = takesMetadata(gate) ? metadataColumns(header, renamed.metadata) : [];
  const metadataTitle = header.cells[metadata.find(({ name }) => name === undefined)?.position ?? -1] as string;
  const recordOf = columns.length > 0 || readsInputs(gate) ? sheetRecords(gate, header, columns, metadata) : undefined;
  const needed = columns.filter(({ asked }) => asked || isLearned || (gate.context && !hasJson));
  // A footer's text may be in any text column, so a row with only such a cell is not an episode.
  const naming = ["doer", "group", header.positions.has("score") && "name"];
  const substantive = [...header.positions].flatMap(([field, position]) => (naming.includes(field) ? [] : position));
  substantive.push(...[...columns, ...metadata].map(({ position }) => position));
  const tracked = columns.map(({ title, path }) => ({ title, path: ["context", ...path] }));
  for (const [field, position] of header.positions) {
    if (field === "doer" || field === "group") tracked.push({ title: header.cells[position] as string, path: [field] });
  }
  let checkSpelling = isLearned && !gate.context && !hasJson;
  return {
    text: new Map([...metadata.map(({ position }) => [position, {}] as const), ...textKinds]),
    positions: [...needed, ...metadata].map(({ position }) => position),
    async complete(episode, cells, line) {
      const { text, values } = cells;
      const [{ name, args, score }] = episode.candidates;
      // A totals row usually has a score out of range. With no score, it is recognised by its first word and empty
      // cells.
      const first = score === undefined && !values && text.includes("") ? text.find(Boolean) : undefined;
      if (first && TOTAL.test(first)) throw new Error(`"${first}" starts a totals row. Remove it.`);
      if (!substantive.some((position) => text[position]))
        throw new Error("this row has no label and nothing to score. Remove it.");
      if (score === undefined && header.positions.has("score")) {
        notify("score is missing, so its episode fails, as such a check would. There may be more below.", line);
      }
      if (columns.length > 0) episode.context = await contextOf(cells, line, { name, args }, episode.context);
      for (const { title, path } of tracked) if (!filled.get(title)) filled.set(title, isGiven(episode, path));
      if (checkSpelling) await refuseMisspelt(gate, { name, args }, episode.context, columns);
      checkSpelling = false;
      if (metadata.length > 0) episode.metadata = metadataOf(metadata, text);
      if (typeof episode.metadata === "string" && isPythonLiteral(episode.metadata)) {
        notify(`${metadataTitle} is not JSON: ${describePython(metadataTitle)}`, line);
      }
      const record = recordOf?.(name);
      if (!record || !hasGaps(record)) return episode;
      // We cannot track which fields a remote validator reads.
      if (gate.validator.kind === "remote" && hasGaps({ ...record, metadata: true })) notify(REMOTE_NOTICE, line);
      episode[SHEET] = record;
      return episode;
    },
  };
}

/** Describes a sheet of a score gate's episodes, with one candidate in each row. `columns` comes from `--column`. */
export function episodeSheet(gate: ScoreGate, columns: Renamed = new Map()): EpisodeSheet {
  const { validator, actions } = gate;
  const scored = validator.kind === "supplied";
  const listed = [...(actions?.keys() ?? [])];
  // A placeholder name is safe only if no validator of the gate's own computes a score from the name.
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
    const score = scored && !isMissing(row.score) ? scoreCell("score", row.score) : undefined;
    const unsafe = labelCell("unsafe", row.unsafe);
    const name = row.name || defaultName;
    if (!name) throw new Error("name is empty, and this gate needs to know the action.");
    const args = json("args") ?? {};
    if (!isRecord(args)) throw new Error("args is not a JSON object.");
    const [doer, group] = [row.doer || undefined, row.group || undefined];
    return { candidates: [{ name, args, score }], unsafe: [unsafe], doer, group, context: json("context") };
  }

  const filled = new Map<string, boolean>();
  return {
    required: fields.filter(isRequired),
    optional: fields.filter((field) => !isRequired(field)),
    renamed,
    text: { doer: { isName: true }, group: { isName: true }, name: { isName: true, listed } },
    convert,
    otherColumns: (table) => otherColumns(gate, fields, others, filled, table),
    emptyColumns: () => [...filled.keys()].filter((title) => !filled.get(title)),
  };
}
