import { type History, sawAll } from "../calls/call.ts";
import type { Findings } from "../decide/evaluate.ts";
import { type Objection, objection, type ReasonCode, type Step, stepOf } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import type { Halt } from "./halts.ts";

// The controls come after every other step. They stay with the candidate that the answer is about, and pass nothing.

/** All that a control may go by. */
export interface ControlledCheck {
  findings: Findings;
  /** The gate's own. */
  answer: CheckResponse;
  key: string;
  history: History;
  halt?: Halt;
  /** Its task has had this action refused by score, in this context. */
  wasRefused?: boolean;
}

/** A sum over a rolling window. It is full if it has no room for `amount`. */
export interface Counter {
  /** What the counters of one kind and window are stored under. */
  meter: string;
  account: string;
  /** The `per` value, if people may see it. */
  label: string | null;
  amount: number;
  limit: number;
  windowMs: number;
  /** When it gains `amount`: if the action passes, whenever it has room, or never. */
  adds: "pass" | "room" | "never";
  /** For a budget, whose limit an admin may have replaced. */
  budget?: { name: string; per: string; unit?: string };
}

export interface Veto {
  step: Step;
  objection: Objection;
  /** Whether it takes the answer's place, or is only one more objection. */
  answers: boolean;
  /** It holds under `observe` too. */
  inEveryMode?: boolean;
}

/** With a counter, the veto applies only while that is full. */
export interface Condition {
  veto?: Veto;
  counter?: Counter;
}

export type Control = (check: ControlledCheck) => Condition[];

export function veto(reason: ReasonCode, more?: Partial<Veto>): Veto {
  return { step: stepOf(reason), objection: objection(reason), answers: true, ...more };
}

/** Whether the action would run, if nobody objected or a person approved. */
export function mayRun({ decision, overrideable }: CheckResponse): boolean {
  return decision === "PASS" || overrideable;
}

export function isApproved({ approval }: History): boolean {
  return approval?.status.state === "approved" && !approval.status.used;
}

/** If an unspent approval covers all that objects in this answer: the objections that its approver saw. */
export function approvedObjections(history: History, answer: CheckResponse): string[] | undefined {
  const seen = isApproved(history) && mayRun(answer) && history.approval?.seen;
  return seen && sawAll(seen, answer.evaluation.objections) ? seen : undefined;
}
