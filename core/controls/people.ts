import { isReadOnly } from "../gate/actions.ts";
import { type Condition, type ControlledCheck, isApproved, mayRun, veto } from "./control.ts";

// The controls that enforce people's decisions: halts, denials and approvals.

/** A halt replaces any answer in any mode, unless the action is read-only. */
export function halts({ findings, answer, halt }: ControlledCheck): Condition[] {
  const at = answer.candidate ?? 0;
  if (!halt || isReadOnly(findings.gate, findings.names[at] as string)) return [];
  if (findings.candidates[at]?.exemption === "READ_ONLY") return [];
  return [{ veto: veto("HALTED", { inEveryMode: true }) }];
}

/** In `observe` mode, a denial applies only to the call that was denied. */
export function denials({ answer, history: { denial, approval } }: ControlledCheck): Condition[] {
  const applies = answer.evaluation.enforcement !== "observe" || approval?.status.state === "denied";
  if (!denial || !applies || !(mayRun(answer) || answer.decision === "PROBE")) return [];
  const denied = veto("DENIED", { inEveryMode: true });
  if (denial.approval?.note) denied.objection.message += ` Their note: ${JSON.stringify(denial.approval.note)}.`;
  return [{ veto: denied }];
}

/** Once a person has been asked, the call needs their approval and runs once, even if the gate would now pass it. */
export function approvals({ answer, history }: ControlledCheck): Condition[] {
  const needsApproval = history.isAmbiguous || (history.approval && !isApproved(history));
  return needsApproval && answer.decision === "PASS"
    ? [{ veto: veto("APPROVAL_REQUIRED", { inEveryMode: true }) }]
    : [];
}
