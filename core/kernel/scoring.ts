import type { Signal } from "../gate/values.ts";
import type { Program } from "./program.ts";
import { workspace } from "./workspace.ts";

/**
 * Rows are actions, with eligible candidates first. Columns are hypotheses, with ordinary (non-advisory) ones first.
 */
export interface GridShape {
  rows: number;
  columns: number;
  eligible: number;
  ordinary: number;
}

export interface RankedGrid {
  /** Row by row. */
  margins: number[];
  /** Each row's lowest margin, or −∞ if the action is unsafe under every ordinary hypothesis. */
  scores: number[];
  /** Each row's best margin under an ordinary hypothesis. */
  ceilings: number[];
  /** The first eligible row that reaches the threshold, −1 if none does, or `INVALID_GRID` if a margin is NaN. */
  first: number;
}

export const INVALID_GRID = -2;

/** Like `scoreGrid`, but for margins that are already known. */
export function rankGrid(
  margins: number[],
  { rows, columns, ordinary, eligible }: GridShape,
  lambda: number,
): RankedGrid {
  if (margins.length !== rows * columns) throw new RangeError("the margins do not fill the grid");
  const space = workspace();
  const grid = space.put(margins);
  const scores = space.allocate(rows);
  const ceilings = space.allocate(rows);
  const first = space.kernels.rank(grid * 8, rows, columns, ordinary, eligible, lambda, scores * 8, ceilings * 8);
  return { margins, scores: space.read(scores, rows), ceilings: space.read(ceilings, rows), first };
}

export function firstCertified(scores: readonly number[], lambda: number): number {
  const space = workspace();
  return space.kernels.firstCertified(space.put(scores) * 8, scores.length, lambda);
}

/**
 * The robustness at each step, for a program that is a single formula. `steps` is the length of the longest signal.
 * Null if the signals differ in length or contain NaN.
 */
export function traceFormula(program: Program, signals: readonly Signal[], steps: number): number[] | null {
  const space = workspace(steps * (signals.length + program.stackDepth));
  const code = space.put(program.code);
  const table = space.allocate(signals.length);
  signals.forEach((signal, slot) => {
    const values = typeof signal === "number" ? [signal] : signal;
    const place = space.put(values);
    space.words.set([place * 8, values.length], 2 * (table + slot));
  });
  const stack = space.allocate(program.stackDepth * (steps + 1));
  return space.kernels.trace(code * 8, table * 8, stack * 8) ? space.read(stack, steps) : null;
}
