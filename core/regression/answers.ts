import { byPrecedence, type Decision, findStep, type ReasonCode, stepOf } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import type { AnyGate } from "../gate/types.ts";

/** The gate's own answer to a check, before any enforcement mode, approval or control changed it. */
export interface Answer {
  decision: Decision;
  /** "IMPORTED" for a call from a log, which ran unchecked. */
  reasonCode: ReasonCode | "IMPORTED";
  /** With PASS: the position of the candidate that runs. */
  candidate?: number;
  /** With PROBE: the probe's name. */
  probe?: string;
  /** The rule, constraint or part behind the reason. It is shown, and not compared. */
  cause?: string;
}

/** Outside `enforce`, `candidate` is the one that the mode let run. */
function passedCandidate({ reasonCode, candidate, evaluation }: CheckResponse): number | undefined {
  if (evaluation.enforcement === "enforce") return candidate ?? undefined;
  const position = evaluation.candidates.findIndex(({ standing, objections }) =>
    reasonCode === "CERTIFIED" ? standing === "eligible" && objections.length === 0 : standing === "exempt",
  );
  // The ledger drops the candidates from an evaluation that is too large.
  return position < 0 ? undefined : position;
}

type OwnAnswer = Answer & { reasonCode: ReasonCode };

export function answerOf(response: CheckResponse): OwnAnswer {
  const { reasonCode, probe, evaluation } = response;
  const { decision } = stepOf(reasonCode);
  if (decision === "PASS") return { decision, reasonCode, candidate: passedCandidate(response) };
  if (decision === "PROBE") return { decision, reasonCode, probe: probe?.name };
  const cause = evaluation.objections.find((objection) => objection.reasonCode === reasonCode)?.name;
  return { decision, reasonCode, cause };
}

/** Whether a control, such as a halt or a budget, replaced the gate's own answer. */
export function isControl(reasonCode: ReasonCode): boolean {
  return findStep(reasonCode)?.phase === "control";
}

/**
 * Reconstructs the answer that a control replaced, which the ledger does not store. The chosen candidate and its
 * objections determine that answer, unless it was PROBE.
 */
export function answerBeforeControls(gate: AnyGate, { candidate, evaluation }: CheckResponse): OwnAnswer {
  const [first] = evaluation.objections.filter(({ reasonCode }) => !isControl(reasonCode)).sort(byPrecedence);
  if (first) return { decision: stepOf(first.reasonCode).decision, reasonCode: first.reasonCode, cause: first.name };
  const exemption = gate.kind === "rule" ? "RULES_CLEARED" : "CONTRACT";
  const isExempt = evaluation.candidates[candidate ?? 0]?.standing === "exempt";
  return { decision: "PASS", reasonCode: isExempt ? exemption : "CERTIFIED", candidate: candidate ?? undefined };
}

export function isSameAnswer(before: Answer, after: Answer): boolean {
  const { reasonCode, candidate = after.candidate, probe } = before;
  return reasonCode === after.reasonCode && candidate === after.candidate && probe === after.probe;
}
