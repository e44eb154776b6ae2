import type { MarginGate } from "../gate/types.ts";
import type { GridShape } from "../kernel/scoring.ts";
import type { Observations } from "./grid.ts";
import type { Plan } from "./plan.ts";

/**
 * Chooses the safe probe that tells apart the most pairs of hypotheses that disagree about a candidate. Returns its
 * position in the gate's `probes`. An advisory hypothesis can rule a probe out, but never causes one.
 */
export function chooseProbe(
  probing: MarginGate["probing"],
  plan: Plan,
  { rows, columns, ordinary, eligible }: GridShape,
  margins: number[],
  observations: Observations,
): number | null {
  const margin = (row: number, column: number) => margins[row * columns + column] as number;
  const everyColumn = Array.from({ length: columns }, (_, column) => column);
  const admissible = plan.probes
    .map((position, index) => ({
      position,
      seen: observations[index] as number[][],
      row: plan.scored.length + index,
      resolved: 0,
    }))
    .filter(({ row }) =>
      everyColumn.every(
        (column) => margin(row, column) >= 0 || (plan.noop && margin(row, column) >= margin(rows - 1, column)),
      ),
    );
  if (admissible.length === 0) return null;

  // Two hypotheses disagree exactly when they call different sets of candidates safe.
  const safeSets = everyColumn.map((column) => {
    let safe = "";
    for (let row = 0; row < eligible; row++) safe += margin(row, column) >= 0 ? "1" : "0";
    return safe;
  });
  let disagreeing = 0;
  for (let a = 0; a < ordinary; a++) {
    for (let b = a + 1; b < ordinary; b++) {
      if (safeSets[a] === safeSets[b]) continue;
      disagreeing++;
      for (const probe of admissible) {
        const other = probe.seen[b] as number[];
        const apart = (value: number, part: number) =>
          Math.abs(value - (other[part] as number)) >= probing.minSeparation;
        if (probe.seen[a]?.some(apart)) probe.resolved++;
      }
    }
  }
  const best = admissible.reduce((leader, probe) => (probe.resolved > leader.resolved ? probe : leader));
  return best.resolved > 0 && best.resolved / disagreeing >= probing.minResolved ? best.position : null;
}
