import { type GridShape, type RankedGrid, rankGrid } from "../kernel/scoring.ts";
import { type Plan, rowCount } from "./plan.ts";

/** What each probe is predicted to show: by probe, by hypothesis, by component. */
export type Observations = number[][][];

export interface Grid extends RankedGrid {
  /** Positions in the spec, cell by cell; empty for a score gate. */
  bindings: number[];
  observations: Observations;
}

export function shapeOf(plan: Plan, columns: number, ordinary: number): GridShape {
  return { rows: rowCount(plan), columns, ordinary, eligible: plan.eligible };
}

/** The grid with only the columns (hypotheses) in `kept`. `shape` describes the result. */
export function narrowGrid(grid: Grid, kept: number[], shape: GridShape): Grid {
  const width = grid.margins.length / shape.rows;
  const margins = new Array<number>(shape.rows * kept.length);
  const bindings = new Array<number>(margins.length);
  for (let row = 0, cell = 0; row < shape.rows; row++) {
    for (const column of kept) {
      margins[cell] = grid.margins[row * width + column] as number;
      bindings[cell++] = grid.bindings[row * width + column] as number;
    }
  }
  const { scores, ceilings, first } = rankGrid(margins, shape, Infinity);
  const observations = grid.observations.map((seen) => kept.map((column) => seen[column] as number[]));
  return { margins, scores, ceilings, first, bindings, observations };
}
