import type { WeightTable } from "../../decide/types.ts";
import type { Gate } from "../../gate/types.ts";
import { nextDown } from "../../kernel/statistics.ts";
import { firstThat } from "../floor.ts";
import type { Table } from "../table.ts";
import { countLosses } from "./count-losses.ts";
import { type Losses, rankByWeight, UnitLosses } from "./losses.ts";
import { lambdaAbove, type Threshold, thresholdAbove } from "./threshold.ts";

/** For `risk.alpha`: a decision that is certified and unsafe loses 1. */
export function unsafeLosses({ risk }: Gate, table: Table): Losses {
  const { pool, weights } = table;
  const critical = table.criticalScores();
  if (!weights) return countLosses(risk, table, critical);
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return new UnitLosses(rankByWeight(critical, weights, total), pool.units);
}

/**
 * For a gate with a `weight`: builds the table in which each check looks up its own threshold (Tibshirani and
 * colleagues).
 */
export function weightedThreshold(gate: Gate, table: Table, losses: Losses, alpha: number): Threshold {
  const { scores, cumulative, total } = (losses as UnitLosses).critical as WeightTable;
  // A check's own weight only raises its threshold, so entries after the first that exceeds α are never read.
  const kept = firstThat((at) => (cumulative[at] as number) / total > alpha, scores.length) + 1;
  const thetas = scores.slice(0, kept).map((score) => Math.max(score, nextDown(lambdaAbove(gate, table, score))));
  const weights = { scores: thetas, cumulative: cumulative.slice(0, kept), total };
  return { ...thresholdAbove(gate, table, scores[kept - 1] ?? -Infinity), weights };
}
