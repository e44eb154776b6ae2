import type { Bound, WeightTable } from "../decide/types.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { kthLargest, nextDown, nextUp } from "../kernel/statistics.ts";
import { allowedLosses, firstThat, sharesWithinBudget } from "./floor.ts";
import type { Pool } from "./pool.ts";
import type { Table } from "./table.ts";

export function boundPer({ groupLoss }: Risk, { grouped }: Pool): Bound["per"] {
  return !grouped ? "decision" : groupLoss === "any" ? "task" : "task-average";
}

export interface Threshold {
  /** The highest critical score that must be kept out; −∞ if none must. */
  theta: number;
  lambda: number;
  weights?: WeightTable;
}

function highestOfEachUnit(pool: Pool, critical: Float64Array): Float64Array {
  const highest = new Float64Array(pool.units).fill(-Infinity);
  pool.forEachUnit((start, end, unit) => {
    for (let at = start; at < end; at++) highest[unit] = Math.max(highest[unit] as number, critical[at] as number);
  });
  return highest;
}

function sharesOfUnit(pool: Pool): Float64Array {
  const shares = new Float64Array(pool.size);
  pool.forEachUnit((start, end) => shares.fill(1 / (end - start), start, end));
  return shares;
}

function rankByWeight(critical: Float64Array, weights: Float64Array, total: number): WeightTable {
  const order: number[] = [];
  critical.forEach((score, at) => {
    if (score > -Infinity) order.push(at);
  });
  order.sort((a, b) => (critical[b] as number) - (critical[a] as number) || 0);
  let sum = 0;
  const cumulative = order.map((at) => {
    sum += weights[at] as number;
    return sum;
  });
  return { scores: order.map((at) => critical[at] as number), cumulative, total };
}

/** `risk.alpha`: picks the lowest threshold whose losses on a table, from there up, still back the guarantee. */
export class AlphaLimit {
  private readonly gate: Gate;
  private readonly table: Table;
  /** A critical score for each unit where all count alike; else they are ranked, with what each counts for. */
  private readonly critical: Float64Array | WeightTable;
  private ascending?: Float64Array;
  private scores?: Float64Array;

  constructor(gate: Gate, table: Table) {
    const { pool, weights } = table;
    const critical = table.criticalScores();
    const per = boundPer(gate.risk, pool);
    this.gate = gate;
    this.table = table;
    if (weights) {
      const total = weights.reduce((sum, weight) => sum + weight, 0);
      this.critical = rankByWeight(critical, weights, total);
    } else if (per === "task-average") this.critical = rankByWeight(critical, sharesOfUnit(pool), pool.units);
    else this.critical = per === "task" ? highestOfEachUnit(pool, critical) : critical;
  }

  /** The mean loss at the worst threshold from `lambda` up. */
  riskAt(lambda: number): number {
    const { critical } = this;
    if (lambda === Infinity) return 0;
    if (critical instanceof Float64Array) {
      this.ascending ??= critical.toSorted();
      const { length } = critical;
      return (length - firstThat((at) => (this.ascending?.[at] as number) >= lambda, length)) / length;
    }
    const { scores, cumulative, total } = critical;
    return (cumulative[firstThat((at) => (scores[at] as number) < lambda, scores.length) - 1] ?? 0) / total;
  }

  /** Null if there are too few units for `alpha`. */
  threshold(alpha: number): Threshold | null {
    const { gate, table, critical } = this;
    const budget = { ...gate.risk, alpha };
    const n = table.pool.units;
    const allowed = allowedLosses(n, budget);
    if (allowed < 0) return null;
    if (critical instanceof Float64Array) return this.above(kthLargest(critical, allowed));

    const { scores, cumulative, total } = critical;
    if (!gate.weight) {
      const refused = firstThat((at) => !sharesWithinBudget(cumulative[at] as number, n, budget), scores.length);
      return this.above(scores[refused] ?? -Infinity);
    }
    // A check's own weight only raises its threshold, so none reads past the first entry that is over budget alone.
    const kept = firstThat((at) => (cumulative[at] as number) / total > alpha, scores.length) + 1;
    const thetas = scores.slice(0, kept).map((score) => Math.max(score, nextDown(this.lambdaAbove(score))));
    const weights = { scores: thetas, cumulative: cumulative.slice(0, kept), total };
    return { ...this.above(scores[kept - 1] ?? -Infinity), weights };
  }

  private above(theta: number): Threshold {
    const { kind, risk } = this.gate;
    // A margin below any that calibration saw is not vouched for.
    const unconstrained = () => (kind === "score" ? this.lambdaAbove(0) : this.table.lowest);
    const lambda = theta === -Infinity ? unconstrained() : this.lambdaAbove(theta);
    return { theta, lambda: Math.max(lambda, risk.minMargin ?? -Infinity) };
  }

  /**
   * A score from outside may be rounded one way in the episodes and another on the wire, which would lift a tie over a
   * threshold that is a hair above it. So the threshold lies halfway to the next score.
   */
  private lambdaAbove(theta: number): number {
    const { gate, table } = this;
    if (gate.kind !== "score" || gate.validator.kind === "local") return nextUp(theta);
    this.scores ??= Float64Array.from(table.scores).sort();
    const { scores } = this;
    const next = scores[firstThat((at) => (scores[at] as number) > theta, scores.length)] ?? 1;
    return Math.max(nextUp(theta), (theta + next) / 2);
  }
}
