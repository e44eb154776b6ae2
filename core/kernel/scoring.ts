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
  /** The first eligible row that reaches the threshold, `NO_ROW`, or `INVALID_GRID` if a margin is NaN. */
  first: number;
}

export const NO_ROW = -1;
export const INVALID_GRID = -2;

/** 16 KiB. A grid past this size is copied and scored a block at a time, so that each stays in the CPU's nearest cache. */
const BLOCK_DOUBLES = 2048;

function longestOf(signals: readonly Signal[]): number {
  let steps = 1;
  for (const signal of signals) if (typeof signal !== "number" && signal.length > steps) steps = signal.length;
  return steps;
}

/** Margins, scores and the first certified row: one call, unless the grid is large. `signals` holds each cell's slots in turn. */
export function scoreGrid(
  program: Program,
  signals: readonly Signal[],
  { rows, columns, ordinary, eligible }: GridShape,
  lambda: number,
): RankedGrid & { bindings: number[] } {
  const cells = rows * columns;
  const slots = program.slots.length;
  if (signals.length !== cells * slots) throw new RangeError("the signals do not fill the grid");
  const space = workspace();
  const code = space.put(program.code);
  const codeEnd = code + program.code.length;
  // Room for a signal: its values, and its entry in the table.
  const width = longestOf(signals) + 1;
  const block = Math.min(cells, Math.ceil(BLOCK_DOUBLES / (slots * width)));
  const table = space.take(block * slots * width);
  const stack = space.take(program.stackDepth * width);
  const margins = space.take(cells);
  const bindings = space.take(cells);
  const scores = space.take(rows);
  const ceilings = space.take(rows);
  let known = 0;
  for (; known + block < cells; known += block) {
    space.writeSignals(table, signals, known * slots, block * slots);
    space.kernels.batchMargins(
      code * 8,
      codeEnd * 8,
      table * 8,
      slots,
      block,
      stack * 8,
      (margins + known) * 8,
      (bindings + known) * 8,
    );
  }
  space.writeSignals(table, signals, known * slots, (cells - known) * slots);
  const first = space.kernels.scoreBatch(
    code * 8,
    codeEnd * 8,
    table * 8,
    slots,
    stack * 8,
    margins * 8,
    bindings * 8,
    known,
    rows,
    columns,
    ordinary,
    eligible,
    lambda,
    scores * 8,
    ceilings * 8,
  );
  return {
    margins: space.read(margins, cells),
    bindings: space.read(bindings, cells),
    scores: space.read(scores, rows),
    ceilings: space.read(ceilings, rows),
    first,
  };
}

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

/** The robustness at each step of a program that is one formula; null if the kernel refuses the signals. */
export function traceFormula(program: Program, signals: readonly Signal[], steps: number): number[] | null {
  const space = workspace(steps * (signals.length + program.stackDepth));
  const code = space.put(program.code);
  const width = longestOf(signals) + 1;
  const table = space.take(signals.length * width);
  const stack = space.take(program.stackDepth * width);
  space.writeSignals(table, signals, 0, signals.length);
  return space.kernels.trace(code * 8, table * 8, stack * 8) ? space.read(stack, steps) : null;
}
