import { referenceAnswer } from "./decide.ts";

// The manual's controls, as slow and obvious code. Beside the facts of decide.ts, a case states:
//   halted, denied, outOfAttempts     overBudget: the verdict of the budget that it would go over
//   token: also "before the budget", whose approver saw every objection but that one

const VERDICTS = { ASK: "ASK", REJECT_HALTED: "REJECT", REJECT_DENIED: "REJECT", REJECT_BUDGET: "REJECT" };

function controlled(plain, { halted, denied, outOfAttempts, overBudget, mode, token }, approval) {
  const refusal = (reasonCode, decision) => ({
    ...plain,
    ...{ reasonCode, decision, verdict: VERDICTS[decision], overrideable: decision === "ASK", bounded: false },
  });
  const passes = plain.decision === "PASS";
  if (halted) return refusal("HALTED", "REJECT_HALTED");
  const hasRun = passes && token === "TokenReplayed";
  if (mode === "observe" && !hasRun)
    return overBudget ? { ...plain, reasonCode: "BUDGET_EXHAUSTED", verdict: overBudget } : plain;
  if (!passes && !plain.overrideable) return plain;
  if (denied && mode !== "observe") return refusal("DENIED", "REJECT_DENIED");
  if (overBudget === "REJECT") return refusal("BUDGET_EXHAUSTED", "REJECT_BUDGET");
  if (hasRun) return refusal("APPROVAL_REQUIRED", "ASK");
  // What a person approved keeps the reason for which they were asked.
  if (outOfAttempts && (passes || !approval)) return refusal("ATTEMPTS_EXHAUSTED", "ASK");
  if (overBudget && (passes || approval === "before the budget")) return refusal("BUDGET_EXHAUSTED", "ASK");
  return plain;
}

export function referenceWithControls(given) {
  const { token, overBudget } = given;
  const approval = token === "valid" || token === "before the budget" ? token : undefined;
  const answer = controlled(referenceAnswer({ ...given, token: "none" }), given, approval);
  if (answer.decision === "PASS") return approval ? { ...answer, bounded: false, override: "accepted" } : answer;
  if (token === "none") return answer;
  if (!answer.overrideable) return { ...answer, override: "DecisionNotOverrideable" };
  if (token.startsWith("Token")) return { ...answer, override: token };
  if (!approval || (approval === "before the budget" && overBudget)) return { ...answer, override: "TokenMismatch" };
  return { ...answer, decision: "PASS", overrideable: false, override: "accepted" };
}
