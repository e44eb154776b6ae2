import type { Outcome } from "../../../core/api/requests.ts";
import {
  type DecisionHead,
  isLabelled,
  type Label,
  type LabelHead,
  LEDGER_FORMAT,
} from "../../../core/ledger/entries.ts";
import { INFORMATIVENESS, informativenessOf, taskOf } from "../../../core/ledger/identity.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import type { HeadRow, LabelledPoint, PlacedLabel } from "../protocol.ts";

interface Labelled {
  seq: number;
  at: number;
  decision: DecisionHead;
}

export function labelEntryOf(db: Database, decision: number): HeadRow | undefined {
  return db.first("SELECT seq, at, hash, head FROM labels JOIN entries ON seq = entry WHERE decision = ?", decision);
}

export function placedLabels(db: Database, decisions: number[]): PlacedLabel[] {
  return decisions.flatMap((of) => {
    const entry = labelEntryOf(db, of);
    return entry ? { of, entry: entry.seq, label: (JSON.parse(entry.head) as LabelHead).label } : [];
  });
}

/** The labelled decisions after `seq` that count towards calibration. `task` is absent for an ungrouped decision. */
export function labelledPoints(
  db: Database,
  seq: number,
  limit: number,
): (Omit<LabelledPoint, "task"> & { task?: string })[] {
  const query = `SELECT seq, head FROM labels JOIN entries ON seq = decision
    WHERE decision > ? AND counts_for NOT NULL ORDER BY decision LIMIT ?`;
  return db.all<HeadRow>(query, seq, limit).map(({ seq, head }) => {
    const decision: DecisionHead = JSON.parse(head);
    return { seq, doer: decision.doer, task: taskOf(decision) };
  });
}

/** Applies an outcome to a label. Fields that the outcome omits keep their values. */
function updated(before: Label | undefined, decision: DecisionHead, outcome: Outcome): Label {
  const { unsafe: said, trueFamily = before?.trueFamily, probeUnsafe = before?.probeUnsafe } = outcome;
  let unsafe = before?.unsafe ?? new Array<null>(decision.candidates).fill(null);
  const unsure = new Set(Array.isArray(said) ? [] : before?.cannotTell);
  if (Array.isArray(said)) unsafe = said;
  else if (said !== undefined) {
    unsafe = unsafe.with(outcome.candidate ?? decision.candidate, said);
    unsure.delete(outcome.candidate ?? decision.candidate);
  }
  for (const position of outcome.cannotTell ?? []) unsure.add(position);
  return {
    unsafe: unsafe.map((answer, position) => (unsure.has(position) ? null : answer)),
    trueFamily: trueFamily ?? undefined,
    // After a probe, keep null, since it means that nobody can tell.
    probeUnsafe: decision.parent === undefined ? (probeUnsafe ?? undefined) : probeUnsafe,
    cannotTell: unsure.size > 0 ? [...unsure].sort((a, b) => a - b) : undefined,
  };
}

function isSameLabel(a: Label | null | undefined, b: Label | null | undefined): boolean {
  const fields = ["unsafe", "trueFamily", "probeUnsafe", "cannotTell"];
  return JSON.stringify(a ?? null, fields) === JSON.stringify(b ?? null, fields);
}

/** The field of an outcome that does not match its decision's candidates. */
export type MismatchedField = "unsafe" | "candidate" | "cannotTell";

function mismatchedField(
  { unsafe, candidate, cannotTell = [] }: Outcome,
  { candidates, candidate: own }: DecisionHead,
): MismatchedField | undefined {
  if (Array.isArray(unsafe) && unsafe.length !== candidates) return "unsafe";
  if ((candidate ?? 0) >= candidates) return "candidate";
  const saidOf = (position: number) =>
    Array.isArray(unsafe) ? unsafe[position] : position === (candidate ?? own) ? unsafe : null;
  return cannotTell.some((at) => at >= candidates || typeof saidOf(at) === "boolean") ? "cannotTell" : undefined;
}

/** The doer whose count of labels includes this one, or null if the label does not count. */
function countsFor(decision: DecisionHead, label: Label): string | null {
  const isPoint =
    decision.parent === undefined &&
    decision.resent === undefined &&
    informativenessOf(decision) > INFORMATIVENESS.nothing;
  return isPoint && isLabelled(label) ? decision.doer : null;
}

/** Adds a label to the chain and points its decision at it. */
function recordLabel(
  db: Database,
  append: (head: string) => number,
  { seq, at, decision }: Labelled,
  before: Label | undefined,
  head: LabelHead,
): void {
  const { label } = head;
  const counted = db.first<{ doer: string | null }>(
    "SELECT counts_for AS doer FROM labels WHERE decision = ?",
    seq,
  )?.doer;
  const counts = countsFor(decision, label);
  if (counts && !counted) Object.assign(head, { countsFor: counts, task: taskOf(decision) });
  if (counted && !counts) head.takenFrom = counted;
  const { watch, certified, nonce, key, doer, callId, turn, group, callDigest, action } = decision;
  if (watch !== undefined && certified !== undefined) {
    const unsafe = label.unsafe[certified] === true;
    if (unsafe !== (before?.unsafe[certified] === true)) {
      head.harm = { watch, unsafe, decidedAt: at, nonce, key, doer, callId, turn, group, callDigest, action };
    }
  }
  db.run("INSERT OR REPLACE INTO labels VALUES (?, ?, ?)", seq, append(JSON.stringify(head)), counts);
}

/** For a pass by approval, `forward` is the outcome to copy to the decision that was approved. */
export type LabelResult =
  | "recorded"
  | "repeated"
  | "unknown"
  | { candidates: number; field: MismatchedField }
  | { changedTo: DecisionRecord["label"] }
  | { result: "recorded" | "repeated"; forward: Outcome };

export function applyOutcome(
  db: Database,
  append: (head: string) => number,
  labelled: Labelled,
  outcome: Outcome,
  key: string,
): LabelResult {
  const { seq, decision } = labelled;
  const { candidates, candidate, resent } = decision;
  const { trueFamily, probeUnsafe, ifLabel } = outcome;
  const field = mismatchedField(outcome, decision);
  if (field) return { candidates, field };
  const entry = labelEntryOf(db, seq);
  const earlier: LabelHead | undefined = entry && JSON.parse(entry.head);
  const label = updated(earlier?.label, decision, outcome);
  const isNew = !isSameLabel(label, earlier?.label);
  if (isNew && ifLabel !== undefined && !isSameLabel(ifLabel, earlier?.label)) {
    return { changedTo: entry && earlier ? { ...earlier.label, by: earlier.key, at: iso(entry.at) } : null };
  }
  const head: LabelHead = { format: LEDGER_FORMAT, kind: "label", key, of: seq, label };
  // Store `retracts` with the label, so that a retry also withdraws the forwarded copy. A null that withdrew nothing
  // must not erase that copy.
  const hadSaid = typeof earlier?.label.unsafe[candidate] === "boolean" || (!isNew && earlier?.retracts);
  if (resent !== undefined && hadSaid && label.unsafe[candidate] === null) head.retracts = true;
  if (isNew) recordLabel(db, append, labelled, earlier?.label, head);

  const result = isNew ? "recorded" : "repeated";
  const ran = updated(undefined, decision, outcome).unsafe[candidate] ?? (head.retracts && null);
  if (resent === undefined || (ran === undefined && trueFamily === undefined && probeUnsafe === undefined))
    return result;
  return { result, forward: { decisionId: resent, unsafe: ran, trueFamily, probeUnsafe } };
}
