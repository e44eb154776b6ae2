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
 * A threshold above `theta`. An external score may be rounded differently in episodes and in live checks, and a learned
 * score may differ between runtimes. Rounding could lift a tie over a threshold that is barely above it, so for those
 * scores the threshold lies halfway to the next score.
 */
export function lambdaAbove(gate: Gate, table: Table, theta: number): number {
  return scorerOf(gate).isExact ? nextUp(theta) : Math.max(nextUp(theta), (theta + table.scoreAbove(theta)) / 2);
}

/**
 * The threshold for the critical score `theta`, at least `risk.minMargin`. If no limit binds, it is at or just under
 * the lowest score seen.
 */
export function thresholdAbove(gate: Gate, table: Table, theta: number): Threshold {
  // The gate never certifies a margin lower than any that calibration saw.
  const unconstrained = () => (scorerOf(gate).isBounded ? lambdaAbove(gate, table, 0) : table.lowest);
  const lambda = theta === -Infinity ? unconstrained() : lambdaAbove(gate, table, theta);
  return { theta, lambda: Math.max(lambda, gate.risk.minMargin ?? -Infinity) };
}

/**
 * How far below `score` the same score may be in a live check. Another runtime changes the last digits. An external
 * score may be sent in single precision, or may have been rounded in a file, as two thirds is to 0.667.
 */
function rounding(score: number, isExact: boolean): number {
  const decimals = String(score).length - "0.".length;
  return isExact ? 1e-12 : Math.max(1e-7, decimals >= 3 ? 0.5 * 10 ** -decimals : 0);
}

/**
 * For scores from 0 to 1: raises the threshold to just under the lowest safe episode that it certifies. This stops no
 * further safe episode, and avoids certifying scores at which no safe episode was seen.
 */
export function raiseToLowestSafe(gate: Gate, table: Table, threshold: Threshold): Threshold {
  const { isBounded, isExact } = scorerOf(gate);
  if (!isBounded || threshold.lambda === Infinity) return threshold;
  const safe = table.lowestSafeFrom(threshold.lambda);
  const top = () => table.best.reduce((most, score) => Math.max(most, score), 0);
  const raised = safe < Infinity ? safe - rounding(safe, isExact) : lambdaAbove(gate, table, top());
  return { ...threshold, lambda: Math.max(threshold.lambda, raised) };
}
