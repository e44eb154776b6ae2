import type { Outcome } from "../../core/api/requests.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import { labelCell, positionCell } from "../input/cells.ts";
import type { Located } from "../input/json-lines.ts";
import type { Row } from "../input/rows.ts";
import { readSheet } from "../input/sheet.ts";
import { InputError, type TextInput } from "../input/text.ts";
import type { InputOptions } from "../options.ts";
import { note } from "../terminal.ts";

const REQUIRED = ["decisionId", "unsafe"] as const;
const OPTIONAL = ["candidate", "trueFamily", "probeUnsafe"] as const;
type Field = (typeof REQUIRED | typeof OPTIONAL)[number];

type Said = Partial<Outcome> & Pick<Outcome, "decisionId">;

/** An empty cell says nothing, and nor does the NA that some programs write for one. */
function answerCell(field: string, cell: string): boolean | null | undefined {
  return cell.toLowerCase() === "cannot tell" ? null : (labelCell(field, cell) ?? undefined);
}

function saidIn(row: Row<Field>, gate: string): Said {
  const { decisionId, trueFamily } = row;
  const owner = parseDecisionId(decisionId)?.gate;
  if (owner === undefined) throw new Error(`${JSON.stringify(decisionId.slice(0, 120))} is not a decision's id.`);
  if (owner !== gate) throw new Error(`this decision is of the gate "${owner}", not "${gate}".`);
  if (trueFamily.length > LIMITS.idLength) throw new Error(`trueFamily is over ${LIMITS.idLength} characters long.`);
  return {
    decisionId,
    candidate: positionCell("candidate", row.candidate),
    unsafe: answerCell("unsafe", row.unsafe),
    trueFamily: trueFamily || undefined,
    probeUnsafe: answerCell("probeUnsafe", row.probeUnsafe),
  };
}

export interface Labels {
  outcomes: Located<Outcome>[];
  /** Rows whose `unsafe` is empty. */
  blank: number;
}

/** Reads the whole sheet, so that a mistake in it is found before anything is sent. */
export async function readLabels(input: TextInput, gate: string, options: InputOptions = {}): Promise<Labels> {
  const { column: columns, keepNa } = options;
  const fieldCalled = (name: string) =>
    [...REQUIRED, ...OPTIONAL].find((field) => field.toLowerCase() === name) ?? name;
  const renamed = new Map([...(columns ?? [])].map(([name, header]) => [fieldCalled(name), header]));
  const convert = (row: Row<Field>) => saidIn(row, gate);
  const sheet = {
    required: REQUIRED,
    optional: OPTIONAL,
    renamed,
    text: { trueFamily: {} },
    keepNa,
    convert,
    onSkip: note,
  };
  const rows: Located<Said>[] = [];
  const facts = new Map<string, Located<unknown>>();
  const state = (decisionId: string, field: string, value: unknown, line: number) => {
    const earlier = facts.get(`${decisionId} ${field}`);
    if (value === undefined || earlier?.value === value) return;
    if (earlier) throw new InputError(input, line, `line ${earlier.line} says otherwise of this decision's ${field}.`);
    facts.set(`${decisionId} ${field}`, { value, line });
  };
  for await (const row of readSheet(input, sheet)) {
    const { decisionId, candidate, unsafe, trueFamily, probeUnsafe } = row.value;
    state(decisionId, candidate === undefined ? "action" : `candidate ${candidate}`, unsafe, row.line);
    state(decisionId, "trueFamily", trueFamily, row.line);
    state(decisionId, "probeUnsafe", probeUnsafe, row.line);
    rows.push(row);
  }

  const judged = rows.filter(({ value }) => value.unsafe !== undefined);
  // Guessing the decision's own candidate could put the label on another action.
  const unplaced = judged.find(({ value }) => value.candidate === undefined);
  if (unplaced && rows.some(({ value }) => value.candidate !== undefined)) {
    throw new InputError(input, unplaced.line, "candidate is empty, although other rows have one.");
  }
  const judgedIds = new Set(judged.map(({ value }) => value.decisionId));
  const stranded = rows.find(
    ({ value }) => !judgedIds.has(value.decisionId) && (value.trueFamily ?? value.probeUnsafe) !== undefined,
  );
  if (stranded) {
    throw new InputError(
      input,
      stranded.line,
      "trueFamily and probeUnsafe are kept only with a label. Fill in unsafe.",
    );
  }
  // What holds for a whole decision may be written on any one of its rows.
  const outcomes = judged.map(({ value, line }) => {
    const fact = (field: string) => facts.get(`${value.decisionId} ${field}`)?.value;
    const cannotTell = value.unsafe === null && value.candidate !== undefined ? [value.candidate] : undefined;
    return {
      value: { ...value, cannotTell, trueFamily: fact("trueFamily"), probeUnsafe: fact("probeUnsafe") } as Outcome,
      line,
    };
  });
  return { outcomes, blank: rows.length - judged.length };
}
