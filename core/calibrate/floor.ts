import { logBinomialCdf } from "../drift/binomial.ts";
import { MargingateError } from "../errors.ts";
import { type LimitName, limitsOf, limitValue } from "../gate/risk.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { scorerOf } from "../scorers/index.ts";

export type Budget = Pick<Risk, "alpha" | "guarantee" | "confidence">;

/** A limit as a bound on losses from 0 to 1, among all decisions, the certified ones or the harmful ones. */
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

/** Whether `losses` of `n` calibration episodes still back the guarantee. */
export function withinBudget(losses: number, n: number, { alpha, guarantee, confidence }: Budget): boolean {
  // The quotient itself is compared: floor(α·(n + 1)) is one short at α = 0.29, n = 99.
  if (guarantee === "expectation") return (losses + 1) / (n + 1) <= alpha;
  return logBinomialCdf(losses, n, alpha) <= Math.log1p(-confidence);
}

/** The same for losses anywhere in [0, 1], where the binomial test gives way to the Hoeffding–Bentkus bound. */
export function sharesWithinBudget(sum: number, n: number, budget: Budget): boolean {
  // Three thirds must make one loss, not a hair more.
  const losses = Math.round(sum * 1e9) / 1e9;
  if (budget.guarantee === "expectation") return withinBudget(losses, n, budget);
  const { alpha, confidence } = budget;
  const rate = Math.min(losses / n, alpha);
  const divergence =
    (rate > 0 ? rate * Math.log(rate / alpha) : 0) + (1 - rate) * (Math.log1p(-rate) - Math.log1p(-alpha));
  const bentkus = 1 + logBinomialCdf(Math.ceil(losses), n, alpha);
  return Math.min(-n * divergence, bentkus) <= Math.log1p(-confidence);
}

/** The least of 0 to `end` − 1 at which `holds` turns true for good, or `end`. */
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

/** The most losses that `n` episodes may show; −1 if even none is too many. */
export function allowedLosses(n: number, budget: Budget): number {
  return firstThat((losses) => !withinBudget(losses, n, budget), n) - 1;
}

export function floorOf(budget: Budget): number {
  return firstThat((n) => withinBudget(0, n, budget), Number.MAX_SAFE_INTEGER);
}

export function checkAlpha(alpha: number): number {
  if (typeof alpha === "number" && alpha > 0 && alpha < 1) return alpha;
  throw new MargingateError("InvalidArgument", `alpha must be a number between 0 and 1, not ${alpha}`);
}

/** The fewest samples that can back a risk of `alpha` in expectation. */
export function sampleFloor(alpha: number): number {
  return floorOf(inExpectation(checkAlpha(alpha)));
}

/** How many of `n` episodes or groups set τ or fit the score, and so cannot set λ. */
export function firstPartSize(gate: Gate, n: number): number {
  return !gate.hasTraining && (gate.hypotheses || scorerOf(gate).isFitted) ? Math.floor((3 * n) / 10) : 0;
}

/** How many it takes to leave `floor` of them for the second part. */
export function withFirstPart(gate: Gate, floor: number): number {
  return firstThat((n) => n - firstPartSize(gate, n) >= floor, Number.MAX_SAFE_INTEGER);
}

/** The limit that needs the most episodes. */
export function neediestLimit({ risk }: Gate): LimitName {
  const floor = (name: LimitName) => floorOf(budgetOf(risk, name));
  return limitsOf(risk).reduce((most, name) => (floor(name) > floor(most) ? name : most));
}

/** The fewest episodes, or groups where there are groups, that calibrate one stratum of this gate. */
export function episodesNeeded(gate: Gate): number {
  return withFirstPart(gate, floorOf(budgetOf(gate.risk, neediestLimit(gate))));
}

/** The least share of decisions that any of the limits lets be losses, at the largest stake. */
export function tightestShare(risk: Risk): number {
  return Math.min(...limitsOf(risk).map((name) => budgetOf(risk, name).alpha));
}
