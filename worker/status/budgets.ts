import type { BudgetStatus } from "../../core/api/replies.ts";
import { budgetMeter } from "../../core/controls/budgets.ts";
import { perOf } from "../../core/controls/costs.ts";
import type { Budget } from "../../core/gate/types.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import type { BudgetReading } from "../objects/approval/counts.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { ServedGate } from "../served-gate.ts";

const ACCOUNTS_SHOWN = 10;

/** A confined key sees only its doers' accounts. */
function shownTo({ doers, sessions, actor }: Confinement, { per }: Budget, { accounts }: BudgetReading) {
  if (!doers && !sessions && actor === undefined) return accounts;
  return per === "doer" ? accounts.filter((account) => !doers || doers.includes(account.per as string)) : [];
}

export async function budgetStatuses(env: Env, served: ServedGate, reader: Confinement): Promise<BudgetStatus[]> {
  const { budgets } = served.gate;
  if (budgets.length === 0) return [];
  const readings = await approvalObject(env, served.name).readBudgets(budgets.map(budgetMeter));
  return budgets.map((budget, position) => {
    const reading = readings[position] as BudgetReading;
    const { name, unit, windowMs, per, verdict } = budget;
    const { limit, changed, partial } = reading;
    const { used, left } = reading.accounts[0] ?? { used: 0, left: limit };
    return {
      ...{ name, unit, windowMs, verdict, per: perOf(budget) },
      ...{ limit, gateLimit: budget.limit, changed, used, left, partial },
      accounts: per === "gate" ? [] : shownTo(reader, budget, reading).slice(0, ACCOUNTS_SHOWN),
    };
  });
}
