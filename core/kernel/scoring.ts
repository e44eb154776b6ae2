import type { Signal } from "../gate/values.ts";
import type { Program } from "./program.ts";
import { workspace } from "./workspace.ts";

/** Actions down, hypotheses across. Eligible candidates lead the rows, and ordinary hypotheses the columns. */
export interface GridShape {
  rows: number;
  columns: number;
  eligible: number;
  ordinary: number;
}

export interface RankedGrid {
  /** Row by row. */
  margins: number[];
  /** Each row's least margin, or −∞ if it is unsafe everywhere. */
  scores: number[];
  /** Each row's best margin under an ordinary hypothesis. */
  ceilings: number[];
  /** The first eligible row that reaches the threshold, −1 if none does, or `INVALID_GRID` if a margin is NaN. */
  first: number;
}

export const INVALID_GRID = -2;

/** As `scoreGrid`, from margins that are already known. */
export function rankGrid(
  margins: number[],
  { rows, columns, ordinary, eligible }: GridShape,
  lambda: number,
): RankedGrid {
  if (margins.length !== rows * columns) throw new RangeError("the margins do not fill the grid");
  const space = workspace();
  const grid = space.put(margins);
  const scores = space.take(rows);
  const ceilings = space.take(rows);
  const first = space.kernels.rank(grid * 8, rows, columns, ordinary, eligible, lambda, scores * 8, ceilings * 8);
  return { margins, scores: space.read(scores, rows), ceilings: space.read(ceilings, rows), first };
}

export function firstCertified(scores: readonly number[], lambda: number): number {
  const space = workspace();
  return space.kernels.firstCertified(space.put(scores) * 8, scores.length, lambda);
}

/** The robustness at each step of a program that is one formula, with `steps` in its longest signal; null if the kernel refuses them. */
export function traceFormula(program: Program, signals: readonly Signal[], steps: number): number[] | null {
  const space = workspace(steps * (signals.length + program.stackDepth));
  const code = space.put(program.code);
  const table = space.take(signals.length);
  signals.forEach((signal, slot) => {
    const values = typeof signal === "number" ? [signal] : signal;
    const place = space.put(values);
    space.words.set([place * 8, values.length], 2 * (table + slot));
  });
  const stack = space.take(program.stackDepth * (steps + 1));
  return space.kernels.trace(code * 8, table * 8, stack * 8) ? space.read(stack, steps) : null;
}
