import type { Objection } from "../api/replies/check.ts";
import { type Decision, type Phase, type ReasonCode, type Row, TABLE, type Verdict } from "./step-table.ts";

export { DECISIONS, REASON_CODES } from "./step-table.ts";
export type { Decision, Objection, ReasonCode, Verdict };

/** Every way that a check can end, in order of precedence. If two steps apply, the lower `rank` gives the answer. */
export const STEPS = TABLE.map((row: Row, rank) => {
  const { reason, decision } = row as (typeof TABLE)[number];
  const verdict: Verdict =
    decision === "PASS" ? "CERTIFY" : decision === "ASK" || decision === "PROBE" ? decision : "REJECT";
  const { phase, message, advice, overrideable = false, transient = false } = row;
  return { rank, phase, reason, decision, verdict, overrideable, transient, message, advice };
});
export type Step = (typeof STEPS)[number];

const byReason = new Map(STEPS.map((step) => [step.reason, step]));

/**
 * Some reasons have two steps, such as a failure before or after the rules. Without `phase`, this returns the later.
 */
export function stepOf(reason: ReasonCode, phase?: Phase): Step {
  const inPhase = phase && STEPS.find((step) => step.reason === reason && step.phase === phase);
  return inPhase ?? (byReason.get(reason) as Step);
}

/** Looks up a stored reason. Undefined if it is unknown, as when a later release wrote it. */
export function findStep(reason: string): Step | undefined {
  return byReason.get(reason as ReasonCode);
}

/** An objection with the step table's message. */
export function objection(reasonCode: ReasonCode, name?: string): Objection {
  const { message = reasonCode } = stepOf(reasonCode);
  return name === undefined ? { reasonCode, message } : { reasonCode, name, message };
}

export function byPrecedence(a: Objection, b: Objection): number {
  return stepOf(a.reasonCode).rank - stepOf(b.reasonCode).rank;
}

/** Whether a call passed without needing a score. */
export function isExemption(reasonCode: string | undefined): boolean {
  return reasonCode === "READ_ONLY" || reasonCode === "CONTRACT" || reasonCode === "RULES_CLEARED";
}
