import type { Episode } from "../../core/calibrate/episode.ts";
import { UNNAMED_ACTION } from "../../core/calibrate/known-actions.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import { isRecord } from "../../core/json.ts";
import { jsonCell, labelCell, scoreCell } from "./cells.ts";
import type { Row, Sheet } from "./sheet.ts";

const FIELDS = ["score", "unsafe", "doer", "group", "name", "args", "context"] as const;
type Field = (typeof FIELDS)[number];

/** How a score gate's episodes lie in a sheet: one candidate a row. */
export function episodeSheet({ validator, actions }: ScoreGate): Omit<Sheet<Field, Episode>, "onSkip"> {
  const scored = validator.kind === "supplied";
  const listed = [...(actions?.keys() ?? [])];
  // A made-up name will do only where nothing reads it.
  const defaultName = listed.length === 1 ? listed[0] : scored && !actions ? UNNAMED_ACTION : undefined;
  const isRequired = (field: Field) => field === "unsafe" || field === "score" || (field === "name" && !defaultName);
  const fields = FIELDS.filter((field) => scored || field !== "score");

  function convert(row: Row<Field>): Episode {
    const score = scored ? scoreCell("score", row.score) : undefined;
    const unsafe = labelCell("unsafe", row.unsafe);
    const name = row.name || defaultName;
    if (!name) throw new Error("name is empty, and this gate needs to know the action.");
    const args = jsonCell("args", row.args) ?? {};
    if (!isRecord(args)) throw new Error("args is not a JSON object.");
    return {
      candidates: [{ name, args, score }],
      unsafe: [unsafe],
      doer: row.doer || undefined,
      group: row.group || undefined,
      context: jsonCell("context", row.context),
    };
  }

  return { required: fields.filter(isRequired), optional: fields.filter((field) => !isRequired(field)), convert };
}
