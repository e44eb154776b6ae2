import type { Risk } from "../../gate/types.ts";
import type { Table } from "../table.ts";
import { byFallingScore, CallLosses, type Rise } from "./call-losses.ts";
import { boundPer, type Losses, rankByWeight, UnitLosses } from "./losses.ts";

/** Visits each loss of the episode at `at`: its size, from 0 to 1, and the highest threshold at which it happens. */
export type ForEachLoss = (at: number, visit: (upTo: number, loss: number) => void) => void;

/** Adds a rise wherever the worst loss among the episodes `start` to `end` grows as the threshold falls. */
function addEnvelope(rises: Rise[], forEachLoss: ForEachLoss, start: number, end: number, task: number): void {
  const losses: [upTo: number, loss: number][] = [];
  for (let at = start; at < end; at++) forEachLoss(at, (upTo, loss) => losses.push([upTo, loss]));
  let worst = 0;
  for (const [upTo, loss] of losses.sort(([a], [b]) => b - a || 0)) {
    if (loss <= worst || upTo === -Infinity) continue;
    rises.push({ upTo, amount: loss - worst, task });
    worst = loss;
  }
}

/**
 * Counts a limit's losses by call, or by task if `groupLoss` is set. `losses` is either a visitor, or each episode's
 * critical score for a loss of 1. `isCounted` selects the episodes in the limit's denominator. `ofHarm` says that those
 * are the harmful episodes.
 */
export function countLosses(
  risk: Risk,
  { pool, best, alwaysAsks }: Table,
  losses: Float64Array | ForEachLoss,
  isCounted: (at: number) => boolean = () => true,
  ofHarm = false,
): Losses {
  const sizes: number[] = [];
  let units = 0;
  pool.forEachUnit((start, end) => {
    let size = 0;
    for (let at = start; at < end; at++) if (isCounted(at)) size++;
    if (size > 0) units++;
    if (pool.grouped) sizes.push(size);
  });
  if (losses instanceof Float64Array && pool.size === pool.units) return new UnitLosses(losses, units);

  const forEachLoss: ForEachLoss =
    losses instanceof Float64Array ? (at, visit) => visit(losses[at] as number, 1) : losses;
  const per = boundPer(risk, pool);
  const rises: Rise[] = [];
  pool.forEachUnit((start, end, task) => {
    if (per === "task") addEnvelope(rises, forEachLoss, start, end, task);
    else for (let at = start; at < end; at++) addEnvelope(rises, forEachLoss, at, at + 1, task);
  });
  rises.sort(byFallingScore);
  const critical = rises.map(({ upTo }) => upTo);
  // Losses of 1 or nothing allow the exact binomial test.
  if (losses instanceof Float64Array && per === "task") {
    const highest = new Float64Array(pool.units).fill(-Infinity);
    highest.set(critical);
    return new UnitLosses(highest, units);
  }
  const left = new Float64Array(pool.units).fill(1);
  const shares = rises.map(({ amount, task }) => {
    // Unlabelled losses are not in the task's denominator, so the task's total is capped at 1.
    const share = Math.min(per === "task" ? amount : amount / (sizes[task] || 1), left[task] as number);
    left[task] = (left[task] as number) - share;
    return share;
  });
  const byUnit = new UnitLosses(rankByWeight(critical, shares, units), units);
  if (per !== "decision" || pool.size === pool.units) return byUnit;

  const exposure: Rise[] = [];
  pool.forEachUnit((start, end, task) => {
    for (let at = start; at < end; at++) {
      let upTo = alwaysAsks[at] ? -Infinity : (best[at] as number);
      // What follows a probe may score higher.
      forEachLoss(at, (score) => (upTo = Math.max(upTo, score)));
      if (isCounted(at) && upTo > -Infinity) exposure.push({ upTo, amount: 1, task });
    }
  });
  return new CallLosses(byUnit, sizes, rises, exposure, ofHarm);
}
