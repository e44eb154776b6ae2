import type { Signal } from "../gate/values.ts";
import { LIMITS } from "../limits.ts";
import type { Program, Slot } from "./program.ts";
import type { GridShape, RankedGrid } from "./scoring.ts";
import { borrowWorkspace, returnWorkspace, type Workspace } from "./workspace.ts";

/** 8 KiB. A larger grid is copied and scored one block at a time, so that each block stays in the L1 cache. */
const BLOCK_DOUBLES = 1024;
const CACHE_LINE_DOUBLES = 8;

/** Where a grid's signals come from. It may run a gate's code, and throw. */
export interface GridReader<Cell> {
  cell(row: number, column: number): Cell;
  signal(cell: Cell, slot: Slot, row: number, column: number): Signal;
  /** Only for a program with a formula: the lengths of a cell's signals, by slot. */
  checkLengths(lengths: number[]): void;
}

type ScoredGrid = RankedGrid & { bindings: number[] };

/** Computes the margins, the scores and the first certified row. It makes one WASM call, unless the grid is large. */
export function scoreGrid<Cell>(
  program: Program,
  reader: GridReader<Cell>,
  shape: GridShape,
  lambda: number,
): ScoredGrid {
  const space = borrowWorkspace();
  try {
    return scoreIn(space, program, reader, shape, lambda);
  } finally {
    returnWorkspace(space);
  }
}

/** Copies each signal as soon as it is read. The loop runs thousands of times per check, so its state is in locals. */
function scoreIn<Cell>(
  space: Workspace,
  program: Program,
  reader: GridReader<Cell>,
  { rows, columns, ordinary, eligible }: GridShape,
  lambda: number,
): ScoredGrid {
  const { slots, stackDepth } = program;
  const [slotCount, mostValues] = [slots.length, LIMITS.predictedValues];
  const cells = rows * columns;
  const code = space.put(program.code);
  const codeEnd = code + program.code.length;
  const margins = space.allocate(cells);
  const bindings = space.allocate(cells);
  const scores = space.allocate(rows);
  const ceilings = space.allocate(rows);
  const mostCells = Math.min(cells, Math.ceil(BLOCK_DOUBLES / slots.length));
  // A block is a table of its signals' (address, length) pairs, then their values, then the formulas' stack.
  const table = space.allocate(mostCells * slots.length);
  const values = (space.allocate(CACHE_LINE_DOUBLES) + CACHE_LINE_DOUBLES - 1) & -CACHE_LINE_DOUBLES;
  const lengths = new Array<number>(stackDepth > 0 ? slots.length : 0);

  let room = space.growTo(values);
  let { doubles, words } = space;
  let place = values;
  let entry = 2 * table;
  let known = 0;
  let held = 0;
  let total = 0;
  let stack = 0;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      if (held === mostCells || place - values >= BLOCK_DOUBLES) {
        space.kernels.batchMargins(
          code * 8,
          codeEnd * 8,
          table * 8,
          slots.length,
          held,
          place * 8,
          (margins + known) * 8,
          (bindings + known) * 8,
        );
        known += held;
        held = 0;
        place = values;
        entry = 2 * table;
      }
      const cell = reader.cell(row, column);
      for (let slot = 0; slot < slotCount; slot++) {
        const signal = reader.signal(cell, slots[slot] as Slot, row, column);
        const length = typeof signal === "number" ? 1 : signal.length;
        total += length;
        if (total > mostValues)
          throw new RangeError(
            `over the limit of ${mostValues} predicted values. Use shorter trajectories or fewer hypotheses`,
          );
        if (stackDepth > 0) {
          lengths[slot] = length;
          stack = Math.max(stack, stackDepth * (length + 1));
        }
        if (place + length + stack > room) {
          room = space.growTo(place + length + stack);
          ({ doubles, words } = space);
        }
        words[entry++] = place * 8;
        words[entry++] = length;
        if (typeof signal === "number") doubles[place] = signal;
        else doubles.set(signal, place);
        place += length;
      }
      if (stackDepth > 0) reader.checkLengths(lengths);
      held++;
    }
  }
  const first = space.kernels.scoreBatch(
    code * 8,
    codeEnd * 8,
    table * 8,
    slots.length,
    place * 8,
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
    bindings: space.readIntegers(bindings, cells),
    scores: space.read(scores, rows),
    ceilings: space.read(ceilings, rows),
    first,
  };
}
