import { logBinomialCdf } from "../drift/binomial.ts";
import { MargingateError } from "../errors.ts";
import { type LimitName, limitsOf, limitValue } from "../gate/risk.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { scorerOf } from "../scorers/index.ts";

/** A risk budget: the allowed rate of losses, and how it is guaranteed. It is unrelated to a gate's `budgets`. */
export type Budget = Pick<Risk, "alpha" | "guarantee" | "confidence">;

/** Expresses a limit as a bound on the mean of losses that lie between 0 and 1. */
export function budgetOf(risk: Risk, name: LimitName): Budget {
  const alpha = (limitValue(risk, name) ?? 1) / (name === "cost" ? (risk.cost?.max ?? 1) : 1);
  return {
    alpha,
    guarantee: name === "ofCertified" ? "high-probability" : risk.guarantee,
    confidence: risk.confidence,
  };
}

export function inExpectation(alpha: number): Budget {
  return { alpha, guarantee: "expectation", confidence: 0 };
}

/**
 * Whether `losses` among `n` episodes meet the budget: by conformal risk control on average, or else by the exact
 * binomial test.
 */
export function withinBudget(losses: number, n: number, { alpha, guarantee, confidence }: Budget): boolean {
  // The quotient itself is compared: floor(α·(n + 1)) is one short at α = 0.29, n = 99.
  if (guarantee === "expectation") return (losses + 1) / (n + 1) <= alpha;
  return logBinomialCdf(losses, n, alpha) <= Math.log1p(-confidence);
}

/** Like `withinBudget`, for losses anywhere in [0, 1]. The Hoeffding–Bentkus bound replaces the binomial test. */
export function sharesWithinBudget(sum: number, n: number, budget: Budget): boolean {
  // Rounded, so that floating-point error cannot make three thirds add up to more than one loss.
  const losses = Math.round(sum * 1e9) / 1e9;
  if (budget.guarantee === "expectation") return withinBudget(losses, n, budget);
  const { alpha, confidence } = budget;
  const rate = Math.min(losses / n, alpha);
  const divergence =
    (rate > 0 ? rate * Math.log(rate / alpha) : 0) + (1 - rate) * (Math.log1p(-rate) - Math.log1p(-alpha));
  const bentkus = 1 + logBinomialCdf(Math.ceil(losses), n, alpha);
  return Math.min(-n * divergence, bentkus) <= Math.log1p(-confidence);
}

/** Binary search: the least integer from 0 to `end` − 1 for which the monotone `holds` is true, or else `end`. */
export function firstThat(holds: (count: number) => boolean, end: number): number {
  let low = 0;
  let high = end;
  while (low < high) {
    const middle = low + Math.floor((high - low) / 2);
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The most losses allowed among `n` episodes, or −1 if `n` is too small even with no losses. */
export function allowedLosses(n: number, budget: Budget): number {
  return firstThat((losses) => !withinBudget(losses, n, budget), n) - 1;
}

/** The fewest episodes that can meet the budget, which they do only with no losses. */
export function floorOf(budget: Budget): number {
  return firstThat((n) => withinBudget(0, n, budget), Number.MAX_SAFE_INTEGER);
}

export function checkAlpha(alpha: number): number {
  if (typeof alpha === "number" && alpha > 0 && alpha < 1) return alpha;
  throw new MargingateError("InvalidArgument", `alpha must be a number between 0 and 1, not ${alpha}`);
}

/** The fewest samples with which a risk of `alpha` can be guaranteed on average. */
export function sampleFloor(alpha: number): number {
  return floorOf(inExpectation(checkAlpha(alpha)));
}

/** How many of `n` episodes or groups set τ or fit the score, and so cannot set λ. */
export function firstPartSize(gate: Gate, n: number): number {
  return !gate.hasTraining && (gate.hypotheses || scorerOf(gate).isFitted) ? Math.floor((3 * n) / 10) : 0;
}

/** How many episodes are needed in all, so that `floor` of them remain after the first part is set aside. */
export function withFirstPart(gate: Gate, floor: number): number {
  return firstThat((n) => n - firstPartSize(gate, n) >= floor, Number.MAX_SAFE_INTEGER);
}

/** The limit that needs the most episodes. */
export function mostDemandingLimit({ risk }: Gate): LimitName {
  const floor = (name: LimitName) => floorOf(budgetOf(risk, name));
  return limitsOf(risk).reduce((most, name) => (floor(name) > floor(most) ? name : most));
}

/** The fewest episodes, or groups where there are groups, that calibrate one stratum of this gate. */
export function episodesNeeded(gate: Gate): number {
  return withFirstPart(gate, floorOf(budgetOf(gate.risk, mostDemandingLimit(gate))));
}

/** The smallest share of decisions that any limit allows to be losses, assuming the largest stake. */
export function tightestShare(risk: Risk): number {
  return Math.min(...limitsOf(risk).map((name) => budgetOf(risk, name).alpha));
}
