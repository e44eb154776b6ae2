import { objectionKey } from "../calls/call.ts";
import type { Findings } from "../decide/evaluate.ts";
import { DEFAULT_DOER } from "../decide/request.ts";
import { objection, STEPS, type Step, stepOf } from "../decide/steps.ts";
import type { Budget } from "../gate/types.ts";
import { maskSecrets } from "../ledger/secrets.ts";
import { LIMITS } from "../limits.ts";
import { idOf } from "./accounts.ts";
import { approvedObjections, type Condition, type ControlledCheck, type Counter, mayRun } from "./control.ts";
import { perOf } from "./costs.ts";

const STEP_OF = {
  ASK: stepOf("BUDGET_EXHAUSTED"),
  REJECT: STEPS.find(({ decision }) => decision === "REJECT_BUDGET") as Step,
};

/** The fields that all the accounts of a budget share. */
export function budgetMeter(budget: Budget): Pick<Counter, "meter" | "limit" | "windowMs" | "budget"> {
  const { name, limit, unit, windowMs } = budget;
  const per = perOf(budget);
  return { meter: `budget ${per} ${name}`, limit, windowMs, budget: { name, per, unit } };
}

/** Whether a `per` value that the gate computed from this check could reveal something that the ledger hides. */
function mayRevealRedacted({ gate: { audit }, actions, context }: Findings, made: string | undefined): boolean {
  const inputs = [actions, context, made];
  return audit.redact.length > 0 || (audit.maskSecrets && maskSecrets(inputs) !== inputs);
}

/**
 * Budgets are also checked for a refusal that could be approved, so that the approver sees any that it would exceed.
 */
export function budgets({ findings, answer, key, history }: ControlledCheck): Condition[] {
  const { doer = DEFAULT_DOER, group } = findings.request;
  const seen = approvedObjections(history, answer);
  const costs = (mayRun(answer) && findings.budgetCosts[answer.candidate ?? 0]) || [];
  return costs.map(({ budget, amount, custom }) => {
    const per = perOf(budget);
    // Groups with the same name under different keys are different tasks.
    const values = { gate: [], key: [key], doer: [doer], group: [group, key], custom: [custom] }[per];
    const label =
      (per === "custom" && mayRevealRedacted(findings, custom) ? undefined : values[0]?.slice(0, LIMITS.idLength)) ??
      null;
    const account = idOf("budget", budget.name, per, ...values);
    const exhausted = objection("BUDGET_EXHAUSTED", budget.name);
    // If a person is being asked anyway, an ASK budget only adds an objection, and the reason code stays the same.
    const answers =
      answer.decision === "PASS" || budget.verdict === "REJECT" || seen?.includes(objectionKey(exhausted)) === false;
    return {
      counter: { ...budgetMeter(budget), account, label, amount, adds: "pass" },
      veto: { step: STEP_OF[budget.verdict], objection: exhausted, answers },
    };
  });
}
