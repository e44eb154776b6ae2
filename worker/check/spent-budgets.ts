import type { Approval } from "../../core/api/replies.ts";
import { perOf } from "../../core/controls/costs.ts";
import type { Objection } from "../../core/decide/steps.ts";
import type { AnyGate } from "../../core/gate/types.ts";

/** The exhausted budgets, for the approver. Objections are worded for the model, so they contain no amounts. */
export function spentBudgets({ budgets }: AnyGate, objections: Objection[]): Approval["budgets"] {
  const names = objections.flatMap(({ reasonCode, name }) => (reasonCode === "BUDGET_EXHAUSTED" ? name : []));
  if (names.length === 0) return undefined;
  return budgets.flatMap((budget) => {
    const { name, limit, unit, windowMs } = budget;
    return names.includes(name) ? { name, limit, unit, windowMs, per: perOf(budget) } : [];
  });
}
