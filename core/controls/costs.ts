import type { Original } from "../decide/copies.ts";
import { type Candidate, copyOfAction } from "../decide/screen.ts";
import { isReadOnly } from "../gate/actions.ts";
import { expectNumber, expectText } from "../gate/expect.ts";
import type { AnyGate, Budget } from "../gate/types.ts";
import type { Metadata } from "../gate/values.ts";

/** How much of one budget an action would use. */
export interface BudgetCost {
  budget: Budget;
  /** Above 0. */
  amount: number;
  /** The result of `per`, if that is a function. */
  custom?: string;
}

export function perOf({ per }: Budget): Exclude<Budget["per"], CallableFunction> | "custom" {
  return typeof per === "function" ? "custom" : per;
}

function costOf(budget: Budget, candidate: Candidate, context: Original<unknown>, metadata?: Metadata): BudgetCost[] {
  const { name, per } = budget;
  const given = budget.amount ? budget.amount(copyOfAction(candidate), context.copy(), { ...metadata }) : 1;
  const amount = expectNumber(given, "the amount of", name);
  if (amount < 0 || amount === Infinity) {
    throw new RangeError(`the amount of "${name}" must be finite and at least 0, not ${amount}`);
  }
  if (amount === 0) return [];
  if (typeof per !== "function") return [{ budget, amount }];
  return [
    {
      budget,
      amount,
      custom: expectText(per(copyOfAction(candidate), context.copy(), { ...metadata }), "the per function of", name),
    },
  ];
}

/** The action's cost to each budget. Like rules, budgets are never called for an invalid action. */
export function budgetCostsOf(
  gate: AnyGate,
  candidate: Candidate,
  context: Original<unknown>,
  metadata?: Metadata,
): BudgetCost[] {
  if (candidate.standing === "invalid" || candidate.exemption === "READ_ONLY" || isReadOnly(gate, candidate.name))
    return [];
  try {
    return gate.budgets.flatMap((budget) => costOf(budget, candidate, context, metadata));
  } catch (error) {
    // A rejected candidate runs only in `observe` mode. The rule may have rejected it for this same bad amount.
    if (candidate.standing === "removed") return [];
    throw error;
  }
}

/** Whether the gate has budgets or attempts, which need storage beyond the ledger. */
export function isCounted({ budgets, attempts }: AnyGate): boolean {
  return budgets.length > 0 || attempts !== undefined;
}
