import type { Bound, WeightTable } from "../../decide/types.ts";
import type { Risk } from "../../gate/types.ts";
import { kthLargest } from "../../kernel/statistics.ts";
import { allowedLosses, type Budget, firstThat, sharesWithinBudget } from "../floor.ts";
import type { Pool } from "../pool.ts";

export function boundPer({ groupLoss }: Risk, { grouped }: Pool): Bound["per"] {
  return !grouped || !groupLoss ? "decision" : groupLoss === "any" ? "task" : "task-average";
}

/** Sorts the critical scores in descending order, with their cumulative weights. */
export function rankByWeight(critical: ArrayLike<number>, weights: ArrayLike<number>, total: number): WeightTable {
  const order: number[] = [];
  for (let at = 0; at < critical.length; at++) if ((critical[at] as number) > -Infinity) order.push(at);
  order.sort((a, b) => (critical[b] as number) - (critical[a] as number) || 0);
  let sum = 0;
  const cumulative = order.map((at) => {
    sum += weights[at] as number;
    return sum;
  });
  return { scores: order.map((at) => critical[at] as number), cumulative, total };
}

/**
 * Losses from 0 to 1. The loss at a threshold is the worst loss at that or any higher threshold, because conformal risk
 * control needs losses that never grow as the threshold rises.
 */
export interface Losses {
  /** How many episodes or tasks the limit is a share of. */
  readonly units: number;
  /** The mean loss. */
  riskAt(lambda: number): number;
  /** The highest critical score that must be kept out: −∞ if none must, and null if there are too few units. */
  theta(budget: Budget): number | null;
  /** Whether `lambda` would meet the budget if there were `growth` times as many units like these. */
  wouldMeet(lambda: number, budget: Budget, growth: number): boolean;
}

/** The losses of units that all count alike. */
export class UnitLosses implements Losses {
  /** Each unit's critical score if every loss is 0 or 1. Otherwise the critical scores ranked with their weights. */
  readonly critical: Float64Array | WeightTable;
  readonly units: number;
  private ascending?: Float64Array;

  constructor(critical: Float64Array | WeightTable, units: number) {
    this.critical = critical;
    this.units = units;
  }

  riskAt(lambda: number): number {
    const { critical } = this;
    if (lambda === Infinity) return 0;
    if (critical instanceof Float64Array) {
      this.ascending ??= critical.toSorted();
      const { length } = critical;
      return (length - firstThat((at) => (this.ascending?.[at] as number) >= lambda, length)) / (this.units || 1);
    }
    const { scores, cumulative, total } = critical;
    return (cumulative[firstThat((at) => (scores[at] as number) < lambda, scores.length) - 1] ?? 0) / (total || 1);
  }

  theta(budget: Budget): number | null {
    const { critical, units } = this;
    const allowed = allowedLosses(units, budget);
    if (allowed < 0) return null;
    if (critical instanceof Float64Array) return kthLargest(critical, allowed);
    const { scores, cumulative } = critical;
    return (
      scores[firstThat((at) => !sharesWithinBudget(cumulative[at] as number, units, budget), scores.length)] ??
      -Infinity
    );
  }

  wouldMeet(lambda: number, budget: Budget, growth: number): boolean {
    const units = Math.round(growth * (this.units || 1));
    return sharesWithinBudget(this.riskAt(lambda) * units, units, budget);
  }
}
