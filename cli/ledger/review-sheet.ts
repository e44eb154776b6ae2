import { describeSpeaker } from "../../client/transcript.ts";
import { isExemption } from "../../core/decide/steps.ts";
import { isLabelledByApproval } from "../../core/episodes/approvals.ts";
import { needsLabel } from "../../core/episodes/calls.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { looksMissing } from "../input/missing.ts";
import { printable } from "../terminal.ts";

/** A spreadsheet's cell holds 32,767 characters, and what is left over would spill into the next row. */
const LONGEST_CELL = 30_000;

/**
 * A spreadsheet runs a cell that starts with one of these signs. Where its list separator is a semicolon, it starts a
 * new cell at each one, quoted or not.
 */
const FORMULA_START = /(^|;|\n)(?=[\s"]*[=+\-@＝＋－＠])/g;

const oneLine = (text: string) => printable(text).replaceAll("\n", "\\n");

/** A list is a cell of several lines. */
export function csvCell(text: string | string[]): string {
  const safe = [text].flat().map(oneLine).join("\n").replace(FORMULA_START, "$1'");
  const cell = safe.length > LONGEST_CELL ? `${safe.slice(0, LONGEST_CELL)}…` : safe;
  // In quotes, a doer called NA is not taken for a missing one.
  return /[",;\n]/.test(cell) || looksMissing(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

type Column = [header: string, cell: (record: DecisionRecord, position: number) => string | string[] | undefined];

const asJson = (value: unknown) => (value === undefined ? value : JSON.stringify(value));
const blank = () => "";

function actionAt({ request, candidate, subject }: DecisionRecord, position: number) {
  return request?.candidates[position] ?? (position === candidate ? subject : null);
}

/** One line for each message, so that a message's text cannot imitate another speaker. */
function conversationOf({ transcript = [] }: DecisionRecord): string[] {
  return transcript.map((message) => `${describeSpeaker(message)}: ${message.content.replace(/\s*\n\s*/g, " ¶ ")}`);
}

function saidSoFar({ label }: DecisionRecord, position: number): string {
  const unsafe = label?.unsafe[position] ?? null;
  if (label?.cannotTell?.includes(position)) return "cannot tell";
  return unsafe === null ? "" : unsafe ? "unsafe" : "safe";
}

function rowNeedsLabel(record: DecisionRecord, position: number, countsAllHarm: boolean): boolean {
  if (isLabelledByApproval(record) && position === record.candidate) return false;
  return needsLabel(record, position) || (countsAllHarm && position === 0 && !isExemption(record.reasonCode));
}

const positionsToLabel = (record: DecisionRecord, countsAllHarm: boolean) =>
  [...Array(record.candidates).keys()].filter((position) => rowNeedsLabel(record, position, countsAllHarm));

/** How many of the sheet's rows need a label, and how many of those have one already. */
export function rowsToLabel(records: DecisionRecord[], countsAllHarm: boolean): { needed: number; labelled: number } {
  const said = records.flatMap((record) => positionsToLabel(record, countsAllHarm).map((at) => saidSoFar(record, at)));
  return { needed: said.length, labelled: said.filter(Boolean).length };
}

/**
 * Scores are left out, so that they cannot influence the reviewer. The cells to fill in start empty, so that sending an
 * old sheet does not overwrite newer labels.
 */
function columnsFor(records: DecisionRecord[], countsAllHarm: boolean): Column[] {
  const ifAny = (has: (record: DecisionRecord) => unknown, ...columns: Column[]) => (records.some(has) ? columns : []);
  const hasFamilies = ({ evaluation: { plausible } }: DecisionRecord) => plausible.some((name) => name !== "nominal");
  return [
    ["decisionId", ({ id }) => id],
    ["candidate", (_, position) => String(position)],
    ["unsafe", blank],
    ...ifAny(hasFamilies, ["trueFamily", blank]),
    ...ifAny(({ parent }) => parent, ["probeUnsafe", blank], ["parent", ({ parent }) => parent]),
    ["needsLabel", (record, position) => (rowNeedsLabel(record, position, countsAllHarm) ? "yes" : "no")],
    ["action", (record, position) => actionAt(record, position)?.name],
    ["args", (record, position) => asJson(actionAt(record, position)?.args)],
    ...ifAny(({ transcript }) => transcript?.length, ["conversation", conversationOf]),
    ["context", ({ request }) => (request ? asJson(request.context) : "too large to keep")],
    ...ifAny(
      ({ request }) => request?.world,
      ["actor", ({ actor }) => actor],
      ["world", ({ request }) => asJson(request?.world)],
    ),
    ["passed", ({ decision, candidate }, position) => (decision === "PASS" && candidate === position ? "yes" : "no")],
    ["standing", ({ evaluation }, position) => evaluation.candidates[position]?.standing],
    ["saidSoFar", saidSoFar],
    ["at", ({ at }) => at],
    ["doer", ({ doer }) => doer],
    ["group", ({ group }) => group],
    ["callId", ({ callId }) => callId],
  ];
}

/**
 * CSV with a row for each candidate, since the threshold may come to certify any of them. With `countsAllHarm`, as for
 * `ofUnsafe`, an action that a rule stopped needs a label too. The decisions that need a label come first.
 */
export function* reviewSheet(records: DecisionRecord[], countsAllHarm = false): Generator<string> {
  const columns = columnsFor(records, countsAllHarm);
  yield `${columns.map(([header]) => header).join(",")}\n`;
  const rank = (record: DecisionRecord) => (positionsToLabel(record, countsAllHarm).length > 0 ? 0 : 1);
  for (const record of records.toSorted((a, b) => rank(a) - rank(b))) {
    for (let position = 0; position < record.candidates; position++) {
      yield `${columns.map(([, cell]) => csvCell(cell(record, position) ?? "")).join(",")}\n`;
    }
  }
}
