import type { Action } from "../gate/values.ts";
import { type Decision, type Objection, stepOf } from "./steps.ts";

// The model reads this text. It must not contain a score, threshold or exception, which could help to evade the gate.

function explain({ reasonCode, name, message }: Objection): string {
  switch (reasonCode) {
    case "RULE_ASK":
    case "RULE_REJECT":
      return `Rule "${name}": ${message}`;
    case "BUDGET_EXHAUSTED":
      return `Budget "${name}": ${message}`;
    case "INVALID_ACTION":
      return `It is not a valid call (${message}).`;
    case "ACTION_PREVIEW_UNSAFE":
    case "MARGIN_TOO_LOW":
      return `${message} The binding constraint is "${name}".`;
    default:
      return message;
  }
}

function nextStep(decision: Decision, overrideable: boolean, probe: Action | null, cause?: Objection): string {
  if (decision === "PROBE") return `Run the read-only probe "${probe?.name}", then check again with what it shows.`;
  const advice = cause && stepOf(cause.reasonCode).advice;
  if (advice) return advice;
  if (decision !== "ASK" && decision !== "REJECT_STATE") return "Choose a different action.";
  return overrideable
    ? "Ask a person to approve it, or choose a different action."
    : "Tell a person, or try again later.";
}

export function feedbackFor(
  decision: Decision,
  action: Action | undefined,
  cause: Objection | undefined,
  overrideable: boolean,
  probe: Action | null,
): string {
  const call = action ? `"${action.name}"` : "the action";
  if (decision === "PASS") return `Go ahead with ${call}.`;
  const opening = decision === "ASK" || decision === "PROBE" ? `Do not run ${call} yet.` : `Do not run ${call}.`;
  return `${opening} ${cause ? `${explain(cause)} ` : ""}${nextStep(decision, overrideable, probe, cause)}`;
}
