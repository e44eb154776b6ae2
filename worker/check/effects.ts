import type { Approval } from "../../core/api/replies.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Action, Metadata } from "../../core/gate/values.ts";

const EFFECTS_KEPT = 50;
const LONGEST_TARGET = 500;

/** Pass the action as the approver sees it, so that no effect quotes a masked secret. */
export function effectsShown(gate: AnyGate, action: Action | null, metadata: Metadata = {}): Approval["effects"] {
  const all = action && gate.effects?.(action, metadata);
  if (!all) return undefined;
  const gravest = all.slice(0, EFFECTS_KEPT).map(({ target, ...effect }) => ({
    ...effect,
    target: target.length > LONGEST_TARGET ? `${target.slice(0, LONGEST_TARGET).toWellFormed()}…` : target,
  }));
  return { gravest, count: all.length };
}
