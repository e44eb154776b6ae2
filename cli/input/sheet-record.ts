import type { SheetRecord } from "../../core/calibrate/episode.ts";
import { UNNAMED_ACTION } from "../../core/calibrate/known-actions.ts";
import { actionProblem } from "../../core/gate/actions.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import { maySee } from "../../core/reads/parameters.ts";
import type { Recorded } from "../../core/reads/track.ts";
import { allowsExtras, branchesOf, type Schema, schemaOf } from "../lint/schemas.ts";
import type { ContextColumn } from "./context-columns.ts";
import type { MetadataColumn } from "./metadata-columns.ts";
import type { Header } from "./sheet-header.ts";

/** Which parts of a value the columns at these paths record. True if its schema allows no other fields. */
function recordedBy(paths: string[][], schema: Schema): Recorded {
  if (paths.some((path) => path.length === 0)) return true;
  const branches = branchesOf(schema).filter(({ type }) => type !== "null");
  const fields = new Map<string, Recorded>();
  for (const name of new Set(paths.map(([first]) => first as string))) {
    const within = paths.filter(([first]) => first === name).map((path) => path.slice(1));
    fields.set(name, recordedBy(within, { anyOf: branches.map(({ properties }) => properties?.[name] ?? {}) }));
  }
  const isCovered = (branch: Schema) =>
    branch.type === "object" &&
    !allowsExtras(branch) &&
    Object.keys(branch.properties ?? {}).every((name) => fields.get(name) === true);
  return branches.every(isCovered) ? true : fields;
}

/** Whether any of the gate's code could read what a sheet lacks. */
export function readsInputs({ rules, actions, stake, weight, validator }: ScoreGate): boolean {
  return rules.length > 0 || validator.kind !== "supplied" || Boolean(actions ?? stake ?? weight);
}

/** Logs often have a column called `metadata`, which is passed over if no rule could read it. */
export function takesMetadata({ rules }: ScoreGate): boolean {
  return rules.some(({ fires }) => maySee(fires, 2));
}

export function hasGaps({ name, args, context, metadata }: SheetRecord): boolean {
  return !(name && args && context === true && metadata === true);
}

/** Returns a function that says, for an action's name, which inputs the sheet records. It throws if args are needed. */
export function sheetRecords(
  gate: ScoreGate,
  { positions }: Header<string>,
  context: ContextColumn[],
  metadata: MetadataColumn[],
): (name: string) => SheetRecord {
  const contextPaths = positions.has("context") ? [[]] : context.map(({ path }) => path);
  const metadataPaths = metadata.map(({ name }) => (name === undefined ? [] : [name]));
  const named: SheetRecord = {
    name: true,
    args: positions.has("args"),
    context: recordedBy(contextPaths, schemaOf(gate.context, "input")),
    metadata: !takesMetadata(gate) || recordedBy(metadataPaths, {}),
  };
  const unnamed = { ...named, name: false };
  const listed = new Map<string, SheetRecord>();
  return (name) => {
    const entry = gate.actions?.get(name);
    if (!entry) return name === UNNAMED_ACTION ? unnamed : named;
    if (named.args || listed.has(name)) return listed.get(name) ?? named;
    // An invalid action is never a loss, so counting these rows would understate the rate of harm.
    if (!entry.readOnly && actionProblem(gate, { name, args: {} })) {
      throw new Error(`"${name}" needs args. Add a column "args", or say which it is with --column args=HEADER.`);
    }
    const record = { ...named, args: recordedBy([], schemaOf(entry.args, "input")) === true };
    listed.set(name, record);
    return record;
  };
}
