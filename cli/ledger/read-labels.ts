import type { Outcome } from "../../core/api/requests.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import { labelCell, positionCell } from "../input/cells.ts";
import type { Located } from "../input/json-lines.ts";
import type { Row } from "../input/rows.ts";
import { readSheet } from "../input/sheet.ts";
import { findHeader, type Renamed, type SheetColumns } from "../input/sheet-header.ts";
import { InputError, type TextInput } from "../input/text.ts";
import type { InputOptions } from "../options.ts";
import { note } from "../terminal.ts";

const ABOUT_LABEL = ["candidate", "trueFamily", "probeUnsafe"] as const;
/** A review sheet's own columns, which say whether a blank row matters. */
const ABOUT_ROW = ["needsLabel", "saidSoFar"] as const;
const BY_DECISION = { required: ["decisionId", "unsafe"], optional: [...ABOUT_LABEL, ...ABOUT_ROW] } as const;
const BY_CALL = {
  required: ["callId", "unsafe"],
  optional: ["group", "turn", "name", "doer", ...ABOUT_LABEL],
} as const;
const FIELDS = [...BY_DECISION.required, ...BY_CALL.required, ...BY_CALL.optional, ...ABOUT_ROW];
type Field = (typeof FIELDS)[number];

/** Identifies the decision or call that a row labels. */
const subjectOf = ({ decisionId, callId, group, turn, name, doer }: Outcome) =>
  decisionId ?? JSON.stringify([callId, group, turn, name, doer]);

/** Null for "cannot tell". Undefined for an empty cell, or for the NA that some programs write in its place. */
function answerCell(field: string, cell: string): boolean | null | undefined {
  return cell.toLowerCase() === "cannot tell" ? null : (labelCell(field, cell) ?? undefined);
}

function subjectIn({ decisionId, callId, group, turn, name, doer }: Partial<Row<Field>>, gate: string): Outcome {
  if (decisionId === undefined) {
    if (!callId) throw new Error("callId is empty. Fill it in, or remove the row.");
    const named = {
      callId,
      group: group || undefined,
      turn: turn || undefined,
      name: name || undefined,
      doer: doer || undefined,
    };
    const [long] = Object.entries(named).find(([, text = ""]) => text.length > LIMITS.idLength) ?? [];
    if (long) throw new Error(`${long} is over ${LIMITS.idLength} characters long.`);
    return { gate, ...named };
  }
  const owner = parseDecisionId(decisionId)?.gate;
  if (owner === undefined)
    throw new Error(
      `${JSON.stringify(decisionId.slice(0, 120))} is not a decision's id. If it is a call's id, name the column callId.`,
    );
  if (owner !== gate) throw new Error(`this decision is of the gate "${owner}", not "${gate}".`);
  return { decisionId };
}

/** A review sheet has both kinds of column, and `decisionId` takes precedence. */
function columnsOf(input: TextInput, renamed: Renamed): SheetColumns<Field> {
  const fits = (columns: SheetColumns<Field>) => {
    try {
      return Boolean(findHeader(input, { required: columns.required.slice(0, 1), optional: [] }));
    } catch {
      return false;
    }
  };
  const isByCall = renamed.has("callId") || (!renamed.has("decisionId") && !fits(BY_DECISION) && fits(BY_CALL));
  return isByCall ? BY_CALL : BY_DECISION;
}

function outcomeIn(row: Row<Field>, gate: string): Outcome {
  const { trueFamily } = row;
  const subject = subjectIn(row, gate);
  if (trueFamily.length > LIMITS.idLength) throw new Error(`trueFamily is over ${LIMITS.idLength} characters long.`);
  return {
    ...subject,
    candidate: positionCell("candidate", row.candidate),
    unsafe: answerCell("unsafe", row.unsafe),
    trueFamily: trueFamily || undefined,
    probeUnsafe: answerCell("probeUnsafe", row.probeUnsafe),
  };
}

export interface Labels {
  outcomes: Located<Outcome>[];
  /** Rows that share a call id but disagree. They may be about two different calls. */
  ambiguous: Located<Outcome>[];
  /** Rows whose `unsafe` is empty. */
  blank: number;
  /** The blank rows, apart from those that the sheet says need no label or have one. */
  missing: number;
}

/** Reads the whole sheet, so that a mistake in it is found before anything is sent. */
export async function readLabels(input: TextInput, gate: string, options: InputOptions = {}): Promise<Labels> {
  const { column: columns, keepNa } = options;
  const fieldCalled = (name: string) => FIELDS.find((field) => field.toLowerCase() === name) ?? name;
  const renamed = new Map([...(columns ?? [])].map(([name, header]) => [fieldCalled(name), header]));
  const convert = (row: Row<Field>) => ({
    ...outcomeIn(row, gate),
    mayBeBlank: row.needsLabel === "no" || Boolean(row.saidSoFar),
  });
  const sheet = {
    ...columnsOf(input, renamed),
    renamed,
    text: { trueFamily: {} },
    hints: ABOUT_ROW,
    keepNa,
    convert,
    onSkip: note,
  };
  const rows: Located<Outcome>[] = [];
  const facts = new Map<string, Located<unknown>>();
  const disputed = new Set<string>();
  const state = (said: Outcome, field: string, value: unknown, line: number) => {
    const earlier = facts.get(`${subjectOf(said)} ${field}`);
    if (value === undefined || earlier?.value === value) return;
    if (earlier && said.callId) disputed.add(subjectOf(said));
    else if (earlier)
      throw new InputError(
        input,
        line,
        `line ${earlier.line} gives a different value for this decision's ${field}. Make the two rows agree.`,
      );
    facts.set(`${subjectOf(said)} ${field}`, { value, line });
  };
  let missing = 0;
  for await (const { value: read, line } of readSheet(input, sheet)) {
    const { mayBeBlank, ...value } = read;
    const row = { value, line };
    if (value.unsafe === undefined && !mayBeBlank) missing++;
    const { candidate, unsafe, trueFamily, probeUnsafe } = row.value;
    state(row.value, candidate === undefined ? "action" : `candidate ${candidate}`, unsafe, row.line);
    state(row.value, "trueFamily", trueFamily, row.line);
    state(row.value, "probeUnsafe", probeUnsafe, row.line);
    rows.push(row);
  }

  const judged = rows.filter(({ value }) => value.unsafe !== undefined);
  // Guessing the decision's own candidate could put the label on another action.
  const unplaced = judged.find(({ value }) => value.candidate === undefined);
  if (unplaced && rows.some(({ value }) => value.candidate !== undefined)) {
    throw new InputError(input, unplaced.line, "candidate is empty, although other rows have one. Fill it in.");
  }
  const judgedIds = new Set(judged.map(({ value }) => subjectOf(value)));
  const stranded = rows.find(
    ({ value }) => !judgedIds.has(subjectOf(value)) && (value.trueFamily ?? value.probeUnsafe) !== undefined,
  );
  if (stranded) {
    throw new InputError(
      input,
      stranded.line,
      "trueFamily and probeUnsafe are kept only with a label. Fill in unsafe.",
    );
  }
  // trueFamily and probeUnsafe apply to a whole decision, and may be written on any one of its rows.
  const outcomes = judged.map(({ value, line }) => {
    const fact = (field: string) => facts.get(`${subjectOf(value)} ${field}`)?.value;
    const cannotTell = value.unsafe === null && value.candidate !== undefined ? [value.candidate] : undefined;
    return {
      value: { ...value, cannotTell, trueFamily: fact("trueFamily"), probeUnsafe: fact("probeUnsafe") } as Outcome,
      line,
    };
  });
  const isDisputed = ({ value }: Located<Outcome>) => disputed.has(subjectOf(value));
  return {
    outcomes: outcomes.filter((row) => !isDisputed(row)),
    ambiguous: outcomes.filter(isDisputed),
    blank: rows.length - judged.length,
    missing,
  };
}
