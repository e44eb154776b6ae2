import type { WeightTable } from "../../decide/types.ts";
import type { Gate } from "../../gate/types.ts";
import { nextUp } from "../../kernel/statistics.ts";
import { scorerOf } from "../../scorers/index.ts";
import type { Table } from "../table.ts";

export interface Threshold {
  /** The highest critical score that must be kept out; −∞ if none must. */
  theta: number;
  lambda: number;
  weights?: WeightTable;
}

/**
 * A score from outside may be rounded one way in the episodes and another on the wire, and a learned one by another
 * runtime. That would lift a tie over a threshold that is a hair above it, so theirs lies halfway to the next score.
 */
export function lambdaAbove(gate: Gate, table: Table, theta: number): number {
  return scorerOf(gate).isExact ? nextUp(theta) : Math.max(nextUp(theta), (theta + table.scoreAbove(theta)) / 2);
}

export function thresholdAbove(gate: Gate, table: Table, theta: number): Threshold {
  // A margin below any that calibration saw is not vouched for.
  const unconstrained = () => (scorerOf(gate).isBounded ? lambdaAbove(gate, table, 0) : table.lowest);
  const lambda = theta === -Infinity ? unconstrained() : lambdaAbove(gate, table, theta);
  return { theta, lambda: Math.max(lambda, gate.risk.minMargin ?? -Infinity) };
}

/**
 * How far below `score` the same score may lie in a check. Another runtime changes its last digits. One from outside may
 * be sent in single precision, and a file may have cut it short, as 0.667 is of two thirds.
 */
function rounding(score: number, isExact: boolean): number {
  const decimals = String(score).length - "0.".length;
  return isExact ? 1e-12 : Math.max(1e-7, decimals >= 3 ? 0.5 * 10 ** -decimals : 0);
}

/**
 * Raises a threshold on scores from 0 to 1 to just under the lowest safe episode that it certifies. That holds up none of
 * the safe episodes, and no risk is spent on scores at which only harm, or nothing at all, was seen.
 */
export function raisedForFree(gate: Gate, table: Table, threshold: Threshold): Threshold {
  const { isBounded, isExact } = scorerOf(gate);
  if (!isBounded || threshold.lambda === Infinity) return threshold;
  const safe = table.lowestSafeFrom(threshold.lambda);
  const top = () => table.best.reduce((most, score) => Math.max(most, score), 0);
  const raised = safe < Infinity ? safe - rounding(safe, isExact) : lambdaAbove(gate, table, top());
  return { ...threshold, lambda: Math.max(threshold.lambda, raised) };
}
