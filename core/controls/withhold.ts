import type { Findings } from "../decide/evaluate.ts";
import { feedbackFor } from "../decide/feedback.ts";
import { type Objection, objection, STEPS, type Step, stepOf } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import { isReadOnly } from "../gate/actions.ts";
import type { Claim, Usage } from "./claim.ts";
import type { Halt } from "./halts.ts";

// The controls come after every other step. They stay with the candidate that the answer is about, and pass nothing.

const BUDGET_STEPS = {
  ASK: stepOf("BUDGET_EXHAUSTED"),
  REJECT: STEPS.find(({ decision }) => decision === "REJECT_BUDGET") as Step,
};

interface Control {
  step: Step;
  objection: Objection;
  /** Whether it takes the answer's place, or is only one more objection. */
  answers: boolean;
}

function underControls({ actions }: Findings, answer: CheckResponse, controls: Control[]): CheckResponse {
  if (controls.length === 0) return answer;
  const { evaluation, candidate } = answer;
  const objections = [...evaluation.objections, ...controls.map(({ objection }) => objection)];
  const candidates = evaluation.candidates.map((each, at) => (at === candidate ? { ...each, objections } : each));
  const result = { ...answer, evaluation: { ...evaluation, objections, candidates } };
  const first = controls.find(({ answers }) => answers);
  if (first) {
    const { verdict, reason } = first.step;
    // An ASK goes on naming its probe, whose second stage calibration would otherwise count as a loss.
    Object.assign(result, { verdict, reasonCode: reason, probe: verdict === "ASK" ? answer.probe : null });
  }
  if (evaluation.enforcement === "observe" && result.reasonCode !== "HALTED") return result;

  const decision = first?.step.decision ?? answer.decision;
  const wasOpen = answer.decision === "PASS" || answer.overrideable;
  const overrideable = wasOpen && controls.every(({ step }) => step.overrideable);
  const cause = first?.objection ?? objections.find(({ reasonCode }) => reasonCode === answer.reasonCode);
  const feedback = feedbackFor(decision, actions[candidate ?? 0], cause, overrideable, result.probe);
  return { ...result, decision, action: null, bound: null, overrideable, feedback };
}

/** Whatever the answer and the mode, unless it is about a read-only action. */
export function underHalt(findings: Findings, answer: CheckResponse, halt: Halt | undefined): CheckResponse {
  if (!halt || isReadOnly(findings.gate, findings.names[answer.candidate ?? 0] as string)) return answer;
  const control = { step: stepOf("HALTED"), objection: objection("HALTED"), answers: true };
  return underControls(findings, { ...answer, evaluation: { ...answer.evaluation, halt } }, [control]);
}

/** The answer once budgets and attempts have spoken. What a token waives is withheld too, for the token to override. */
export function underUsage(findings: Findings, answer: CheckResponse, claim: Claim, usage: Usage): CheckResponse {
  const isPass = answer.decision === "PASS";
  const controls: Control[] = [];
  if (usage.denial) {
    const denied = objection("DENIED");
    if (usage.denial.note) denied.message += ` Their note: ${JSON.stringify(usage.denial.note)}.`;
    controls.push({ step: stepOf("DENIED"), objection: denied, answers: true });
  }
  if (usage.outOfAttempts) {
    const answers = isPass || !claim.attempts?.waived;
    controls.push({ step: stepOf("ATTEMPTS_EXHAUSTED"), objection: objection("ATTEMPTS_EXHAUSTED"), answers });
  }
  for (const { name, verdict } of findings.gate.budgets) {
    if (!usage.exhausted.includes(name)) continue;
    const waived = claim.debits.some((debit) => debit.budget === name && debit.waived);
    // An approver hears of a budget that they may go over beside the other objections.
    const answers = isPass || verdict === "REJECT" || (claim.passes && !waived);
    controls.push({ step: BUDGET_STEPS[verdict], objection: objection("BUDGET_EXHAUSTED", name), answers });
  }
  const result = underControls(
    findings,
    answer,
    controls.sort((a, b) => a.step.rank - b.step.rank),
  );
  const isHard = (findings.charges[answer.candidate ?? 0] ?? []).some(({ budget }) => budget.verdict === "REJECT");
  return result.overrideable && isHard ? { ...result, needsToken: true } : result;
}
