import type { Findings } from "../decide/evaluate.ts";
import { unavailable } from "../decide/respond.ts";
import type { CheckResponse } from "../decide/types.ts";
import { toUnits } from "./amounts.ts";
import { conditionsOf, controlledAnswer, reservationOf } from "./apply.ts";

const REMEDY = "send the check to the worker, or pass {assumeUnused: true} to decide as if nothing had been used";

/** Without storage, usage is unknown. A pass that depends on a budget or on attempts therefore becomes ASK. */
export function withoutStorage(findings: Findings, answer: CheckResponse, assumeUnused: boolean): CheckResponse {
  const check = { findings, answer, key: "", history: {} };
  const conditions = conditionsOf(check);
  const { counters = [], passes, binding = [] } = reservationOf(check, conditions) ?? {};
  if (assumeUnused) {
    const full = counters.filter(({ amount, limit }) => toUnits(amount) > toUnits(limit));
    return controlledAnswer(
      check,
      conditions,
      full.map(({ account }) => account),
    );
  }
  if (!passes || binding.length === 0) return answer;
  const budget = counters.find((counter) => counter.budget)?.budget;
  const counted = budget ? `the budget "${budget.name}"` : "attempts";
  return unavailable(answer, `decide() cannot count ${counted}, because it has no storage: ${REMEDY}`);
}
