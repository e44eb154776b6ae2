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
