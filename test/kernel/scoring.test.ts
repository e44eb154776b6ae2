import * as fc from "fast-check";
import { always, and, atLeast, atMost, stl, upper } from "margingate";
import { expect, test } from "vitest";
import { compileSpec } from "../../core/kernel/program.ts";
import { scoreGrid } from "../../core/kernel/score-grid.ts";
import { firstCertified, INVALID_GRID, rankGrid } from "../../core/kernel/scoring.ts";
import { seededRandom } from "../../core/random.ts";
import * as twin from "../reference/kernels.ts";
import { coarse, constraintOf, exactly, extended, SEEDED, specs, unsigned } from "../support/specs.ts";

const trajectory = fc.array(extended, { minLength: 1, maxLength: 37, size: "max" });
const signal = fc.oneof(
  coarse,
  trajectory,
  trajectory.map((steps) => Float64Array.from(steps)),
);
const shapes = fc
  .record({ rows: fc.integer({ min: 1, max: 5 }), columns: fc.integer({ min: 1, max: 11 }) })
  .chain(({ rows, columns }) =>
    fc.record({
      rows: fc.constant(rows),
      columns: fc.constant(columns),
      eligible: fc.integer({ min: 0, max: rows }),
      ordinary: fc.integer({ min: 1, max: columns }),
    }),
  );
const grids = (cell) =>
  shapes.chain((shape) => fc.tuple(fc.constant(shape), exactly(shape.rows * shape.columns, cell)));
const ONE_CELL = { rows: 1, columns: 1, eligible: 1, ordinary: 1 };

function score(spec, predictions, shape, lambda, onRead = () => {}) {
  const program = compileSpec(spec.map(constraintOf));
  const reader = {
    cell: (row, column) => predictions[row * shape.columns + column],
    signal(prediction, key) {
      onRead();
      return prediction[key];
    },
    checkLengths() {},
  };
  return scoreGrid(program, reader, shape, lambda);
}

test("margins and binding constraints equal the twin's", () => {
  fc.assert(
    fc.property(specs, grids(fc.record({ x: signal, y: signal })), (spec, [shape, predictions]) => {
      const each = predictions.map((prediction) =>
        unsigned(spec.map((constraint) => twin.marginOf(constraint, prediction))),
      );
      const { margins, bindings, scores } = score(spec, predictions, shape, 0);
      expect(unsigned(margins)).toEqual(each.map((own) => Math.min(...own)));
      expect(bindings).toEqual(each.map((own) => own.indexOf(Math.min(...own))));
      expect(scores).toEqual(rankGrid(margins, shape, 0).scores);
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

test("robust scores and the first certified row equal the twin's", () => {
  fc.assert(
    fc.property(grids(extended), extended, ([shape, margins], lambda) => {
      const expected = Array.from({ length: shape.rows }, (_, row) =>
        twin.robustScore(margins.slice(row * shape.columns, (row + 1) * shape.columns), shape.ordinary),
      );
      const { scores, first } = rankGrid(margins, shape, lambda);
      expect(unsigned(scores)).toEqual(unsigned(expected));
      expect(first).toBe(twin.firstCertified(expected.slice(0, shape.eligible), lambda));
    }),
    SEEDED,
  );
});

test.each([
  [[Infinity], Infinity, -1],
  [[-Infinity, -5], -Infinity, 1],
  [[NaN, 1], 0, 1],
  [[1], NaN, -1],
  [[0.5, 1, 1], 1, 1],
  [[], 0, -1],
])("the first of %j to reach %d is at %d", (scores, lambda, expected) => {
  expect(firstCertified(scores, lambda)).toBe(expected);
});

test("a NaN at any place of any length spoils the grid", () => {
  for (let length = 1; length <= 35; length++) {
    for (let place = 0; place < length; place++) {
      const x = Array(length).fill(0).with(place, NaN);
      for (const type of ["upper", "lower", "envelope"]) {
        const spec = [
          { type, key: "x", limit: 0, lo: -1, hi: 1, scale: 1 },
          { type: "upper", key: "y", limit: 0, scale: 1 },
        ];
        expect(score(spec, [{ x, y: 5 }], ONE_CELL, -Infinity).first).toBe(INVALID_GRID);
      }
      expect(rankGrid(x, { ...ONE_CELL, columns: length }, -Infinity).first).toBe(INVALID_GRID);
    }
  }
});

test("results hold while memory grows, and afterwards", () => {
  const spec = [{ type: "upper", key: "x", limit: 10, scale: 2 }];
  for (const length of [3, 8191, 70_001, 1_000_003, 5]) {
    const x = new Float64Array(length).fill(4, length - 1);
    expect(score(spec, [{ x }], ONE_CELL, 3)).toMatchObject({ margins: [3], first: 0 });
  }
});

test("a grid that is scored in several blocks equals the twin's, and a NaN in any block spoils it", () => {
  const spec = [
    { type: "upper", key: "x", limit: 1, scale: 2 },
    { type: "lower", key: "y", limit: 0, scale: 1 },
  ];
  const shape = { rows: 5, columns: 7, eligible: 5, ordinary: 7 };
  const random = seededRandom(1);
  for (const longest of [100, 409, 700, 5000]) {
    const trace = () => Float64Array.from({ length: Math.ceil(longest * random()) }, random);
    const predictions = Array.from({ length: 35 }, () => ({ x: trace(), y: trace() }));
    const each = predictions.map((prediction) => spec.map((constraint) => twin.marginOf(constraint, prediction)));
    const { margins, bindings } = score(spec, predictions, shape, 0);
    expect(margins).toEqual(each.map((own) => Math.min(...own)));
    expect(bindings).toEqual(each.map((own) => own.indexOf(Math.min(...own))));
    for (const [cell, { x }] of predictions.entries()) {
      expect(score(spec, predictions.with(cell, { x, y: [NaN] }), shape, -Infinity).first).toBe(INVALID_GRID);
    }
  }
});

test("a gate's code that uses the kernel, or throws, while a grid is being read spoils no result", () => {
  const spec = [{ type: "upper", key: "x", limit: 10, scale: 1 }];
  const predictions = [1, 2, 3].map((x) => ({ x: new Float64Array(700).fill(x) }));
  const shape = { ...ONE_CELL, columns: 3, ordinary: 3 };
  const inner = () => {
    expect(score(spec, [{ x: new Float64Array(20_000) }], ONE_CELL, 0).margins).toEqual([10]);
    expect(rankGrid(Array(3000).fill(5), { ...ONE_CELL, columns: 3000 }, 0).scores).toEqual([5]);
  };
  expect(() => score(spec, predictions, shape, 0, () => JSON.parse(""))).toThrow(SyntaxError);
  expect(score(spec, predictions, shape, 0, inner).margins).toEqual([9, 8, 7]);
});

test.each([1, 9, 3001])("a formula beside a number holds across blocks, at %d steps", (steps) => {
  const random = seededRandom(2);
  const program = compileSpec([stl("below", always(and(atMost("x", 1), atLeast("x", -1)))), upper("y", 1)]);
  const columns = Math.ceil(1500 / steps) + 2;
  const cells = Array.from({ length: columns }, () => ({ x: Array.from({ length: steps }, random), y: random() }));
  const reader = { cell: (_, column) => cells[column], signal: (cell, key) => cell[key], checkLengths() {} };
  expect(scoreGrid(program, reader, { ...ONE_CELL, columns }, 0).margins).toEqual(
    cells.map(({ x, y }) => 1 - Math.max(...x, y)),
  );
});
