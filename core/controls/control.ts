import { approverSawAll, type History } from "../calls/call.ts";
import type { Findings } from "../decide/evaluate.ts";
import { type Objection, objection, type ReasonCode, type Step, stepOf } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import type { Halt } from "./halts.ts";

// Controls run after every other step. They can only block the chosen candidate, and never choose another.

/** The input of a control. */
export interface ControlledCheck {
  findings: Findings;
  /** The gate's answer before any control is applied. */
  answer: CheckResponse;
  key: string;
  history: History;
  halt?: Halt;
  /** This action was already refused for its score, in the same task and context. */
  wasRefused?: boolean;
}

/** A sum over a rolling window. It is full if it has no room for `amount`. */
export interface Counter {
  /** The storage key that counters of the same kind and window share. */
  meter: string;
  account: string;
  /** The `per` value, if people may see it. */
  label: string | null;
  amount: number;
  limit: number;
  windowMs: number;
  /** When `amount` is added: if the action passes, whenever the counter has room, or never. */
  adds: "pass" | "room" | "never";
  /** Set for a budget. An admin may have overridden its limit. */
  budget?: { name: string; per: string; unit?: string };
}

export interface Veto {
  step: Step;
  objection: Objection;
  /** True if the veto replaces the answer's reason code. Otherwise it only adds an objection. */
  answers: boolean;
  /** The veto applies in `observe` mode too. */
  inEveryMode?: boolean;
}

/** A control's result. If it has a counter, the veto applies only while the counter is full. */
export interface Condition {
  veto?: Veto;
  counter?: Counter;
}

export type Control = (check: ControlledCheck) => Condition[];

export function veto(reason: ReasonCode, more?: Partial<Veto>): Veto {
  return { step: stepOf(reason), objection: objection(reason), answers: true, ...more };
}

/** Whether the answer is a pass, or a refusal that a person could approve. */
export function mayRun({ decision, overrideable }: CheckResponse): boolean {
  return decision === "PASS" || overrideable;
}

export function isApproved({ approval }: History): boolean {
  return approval?.status.state === "approved" && !approval.status.used;
}

/** The objections that the approver saw, provided that the approval is unused and covers every current objection. */
export function approvedObjections(history: History, answer: CheckResponse): string[] | undefined {
  const seen = isApproved(history) && mayRun(answer) && history.approval?.seen;
  return seen && approverSawAll(seen, answer.evaluation.objections) ? seen : undefined;
}
