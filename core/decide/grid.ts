import type { Constraint } from "../gate/constraints.ts";
import { expectList, expectNumber } from "../gate/expect.ts";
import type { Action, Hypothesis } from "../gate/values.ts";
import { scoreGrid } from "../kernel/score-grid.ts";
import { type GridShape, INVALID_GRID, type RankedGrid, rankGrid } from "../kernel/scoring.ts";
import { type Plan, rowCount } from "./plan.ts";
import { PredictionReader } from "./prediction-reader.ts";
import type { Run } from "./run.ts";
import { readSignal } from "./signals.ts";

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

function readObservations(cells: unknown[]): number[][] {
  const observations = cells.map((prediction) => {
    const signal = readSignal((prediction as Record<string, unknown>).observation, "observation");
    return typeof signal === "number" ? [signal] : Array.from(signal);
  });
  if (!observations.every((seen) => seen.length === observations[0]?.length && seen.every(Number.isFinite))) {
    throw new RangeError("a probe's observations must be finite and of one length");
  }
  return observations;
}

function readScore(given: unknown, action: Action): number {
  const score = expectNumber(given, "the score of", action.name);
  if (score >= 0 && score <= 1) return score;
  throw new RangeError(`the score of "${action.name}" is ${score}, outside 0 to 1`);
}

/** Checks what `Run.foresee` gave and scores it. A score gate's scores are margins under the one nominal hypothesis. */
export function measureGrid(
  run: Run,
  plan: Plan,
  actions: Action[],
  hypotheses: Hypothesis[],
  shape: GridShape,
  foreseen: unknown,
  lambda: number,
): Grid {
  const { gate } = run;
  const given = expectList(foreseen, actions.length, gate.kind === "score" ? "scores" : "predictions", "actions");
  if (gate.kind === "score") {
    const checked = actions.map((action, row) => readScore(given[row], action));
    const { margins, scores, ceilings, first } = rankGrid(checked, shape, lambda);
    return { margins, scores, ceilings, first, bindings: [], observations: [] };
  }
  const rows = actions.map((_, row) => expectList(given[row], hypotheses.length, "a row of predictions", "hypotheses"));
  const reader = new PredictionReader(gate, rows, actions, hypotheses, run);
  const { margins, scores, ceilings, first, bindings } = scoreGrid(gate.program, reader, shape, lambda);
  if (first === INVALID_GRID) {
    const { name } = gate.spec[bindings[margins.findIndex(Number.isNaN)] as number] as Constraint;
    throw new RangeError(`"${name}" read a value that is not a number`);
  }
  const observations = plan.probes.map((_, probe) => readObservations(rows[plan.scored.length + probe] as unknown[]));
  return { margins, scores, ceilings, first, bindings, observations };
}

/** The same grid under some of its hypotheses: those in the columns `kept`, which `shape` describes. */
export function narrowGrid(grid: Grid, kept: number[], shape: GridShape): Grid {
  const width = grid.margins.length / shape.rows;
  if (kept.length === width) return grid;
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
