import { isReadOnly } from "../gate/actions.ts";
import { type Condition, type ControlledCheck, isApproved, mayRun, veto } from "./control.ts";

// The controls that hold a call to what a person has said.

/** Whatever the answer and the mode, unless it is about a read-only action. */
export function halts({ findings, answer, halt }: ControlledCheck): Condition[] {
  const at = answer.candidate ?? 0;
  if (!halt || isReadOnly(findings.gate, findings.names[at] as string)) return [];
  if (findings.candidates[at]?.exemption === "READ_ONLY") return [];
  return [{ veto: veto("HALTED", { inEveryMode: true }) }];
}

/** `observe` heeds only the denial of this very call. */
export function denials({ answer, history: { denial, approval } }: ControlledCheck): Condition[] {
  const isHeeded = answer.evaluation.enforcement !== "observe" || approval?.status.state === "denied";
  if (!denial || !isHeeded || !(mayRun(answer) || answer.decision === "PROBE")) return [];
  const denied = veto("DENIED", { inEveryMode: true });
  if (denial.approval?.note) denied.objection.message += ` Their note: ${JSON.stringify(denial.approval.note)}.`;
  return [{ veto: denied }];
}

/** A call that has been put to a person runs on their approval, and once, even if the gate would pass it by now. */
export function approvals({ answer, history }: ControlledCheck): Condition[] {
  const isHeld = history.isAmbiguous || (history.approval && !isApproved(history));
  return isHeld && answer.decision === "PASS" ? [{ veto: veto("APPROVAL_REQUIRED", { inEveryMode: true }) }] : [];
}
