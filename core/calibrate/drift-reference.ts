import type { DriftReference } from "../drift/reference.ts";
import type { Random } from "../random.ts";
import { firstThat } from "./floor.ts";
import type { Table } from "./table.ts";

const MOST_SCORES = 5000;

const ascending = (scores: number[]) => Array.from(Float64Array.from(scores).sort());

/**
 * The design effect: how much correlation within tasks inflates the variance of the scores' mean rank. `sorted` is a
 * sample of the scores.
 */
function designEffect({ best, pool }: Table, positions: number[], sorted: number[]): number {
  const { length } = sorted;
  const rank = (isPast: (score: number) => boolean) => firstThat((at) => isPast(sorted[at] as number), length);
  let [byTask, byCall, next] = [0, 0, 0];
  pool.forEachUnit((_, end) => {
    const first = next;
    let sum = 0;
    for (; (positions[next] as number) < end; next++) {
      const own = best[positions[next] as number] as number;
      const centred = (rank((score) => score >= own) + rank((score) => score > own) - length) / length;
      sum += centred;
      byCall += centred ** 2;
    }
    // A long task pulls the overall mean towards its own, so its distance from the mean is scaled up to compensate.
    byTask += (sum / (1 - (next - first) / positions.length)) ** 2;
  });
  return Math.min(Math.max(byTask / byCall || 1, 1), positions.length);
}

/** Draws the drift reference from the best scores of the episodes at `positions`. */
export function drawReference(
  table: Table,
  positions: number[],
  random: Random,
): Pick<DriftReference, "scores" | "size"> {
  const { best, weights, pool } = table;
  if (!weights) {
    const kept: number[] = [];
    positions.forEach((at, seen) => {
      // Reservoir sampling: every score so far is equally likely to be among those kept.
      const place = seen < MOST_SCORES ? seen : Math.floor(random() * (seen + 1));
      if (place < MOST_SCORES) kept[place] = best[at] as number;
    });
    const scores = ascending(kept);
    const effect = pool.size > pool.units ? designEffect(table, positions, scores) : 1;
    return { scores, size: Math.min(kept.length, positions.length / effect) };
  }
  let total = 0;
  const cumulative = positions.map((at) => (total += weights[at] as number));
  const squaredWeights = positions.reduce((sum, at) => sum + (weights[at] as number) ** 2, 0);
  const drawn = Array.from({ length: MOST_SCORES }, () => {
    const point = random() * total;
    const place = firstThat((at) => (cumulative[at] as number) > point, positions.length - 1);
    return best[positions[place] as number] as number;
  });
  // Both the unequal weights and the draw add noise.
  return { scores: ascending(drawn), size: 1 / (squaredWeights / total ** 2 + 1 / MOST_SCORES) };
}
