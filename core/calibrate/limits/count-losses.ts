import type { Risk } from "../../gate/types.ts";
import type { Pool } from "../pool.ts";
import { CallLosses, type Rise } from "./call-losses.ts";
import { boundPer, type Losses, rankByWeight, UnitLosses } from "./losses.ts";

/** Visits each loss of the episode at `at`: its size, from 0 to 1, and the highest threshold at which it happens. */
export type ForEachLoss = (at: number, visit: (upTo: number, loss: number) => void) => void;

/** As the threshold falls past each score, the worst loss so far of the episodes from `start` to `end` may rise. */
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
 * Counts a limit's losses by call, or by task if `groupLoss` says so. `losses` may be a critical score for each episode,
 * where it loses 1. `isCounted` picks the episodes that the limit is a share of.
 */
export function countLosses(
  risk: Risk,
  pool: Pool,
  losses: Float64Array | ForEachLoss,
  isCounted: (at: number) => boolean = () => true,
): Losses {
  const sizes: number[] = [];
  let units = 0;
  pool.forEachUnit((start, end) => {
    let size = 0;
    for (let at = start; at < end; at++) if (isCounted(at)) size++;
    if (size > 0) units++;
    if (pool.grouped) sizes.push(size);
  });
  if (losses instanceof Float64Array && !pool.grouped) return new UnitLosses(losses, units);

  const forEachLoss: ForEachLoss =
    losses instanceof Float64Array ? (at, visit) => visit(losses[at] as number, 1) : losses;
  const per = boundPer(risk, pool);
  const rises: Rise[] = [];
  pool.forEachUnit((start, end, task) => {
    if (per === "task") addEnvelope(rises, forEachLoss, start, end, task);
    else for (let at = start; at < end; at++) addEnvelope(rises, forEachLoss, at, at + 1, task);
  });
  const critical = rises.map(({ upTo }) => upTo);
  // Losses of 1 or nothing allow the exact binomial test.
  if (losses instanceof Float64Array && per === "task") {
    const highest = new Float64Array(pool.units).fill(-Infinity);
    highest.set(critical);
    return new UnitLosses(highest, units);
  }
  const shares = rises.map(({ amount, task }) => (per === "task" ? amount : amount / (sizes[task] || 1)));
  const byUnit = new UnitLosses(rankByWeight(critical, shares, units), units);
  return pool.grouped && per === "decision" ? new CallLosses(byUnit, sizes, rises) : byUnit;
}
