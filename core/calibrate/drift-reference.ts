import type { DriftReference } from "../drift/reference.ts";
import type { Random } from "../random.ts";
import { firstThat } from "./floor.ts";
import type { Table } from "./table.ts";

const MOST_SCORES = 5000;

const ascending = (scores: number[]) => Array.from(Float64Array.from(scores).sort());

/** Draws the drift reference from the best scores of the episodes at `positions`. */
export function drawReference(
  { best, weights }: Table,
  positions: number[],
  random: Random,
): Pick<DriftReference, "scores" | "size"> {
  if (!weights) {
    const kept: number[] = [];
    positions.forEach((at, seen) => {
      // Reservoir sampling: every score so far is equally likely to be among those kept.
      const place = seen < MOST_SCORES ? seen : Math.floor(random() * (seen + 1));
      if (place < MOST_SCORES) kept[place] = best[at] as number;
    });
    return { scores: ascending(kept), size: kept.length };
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
