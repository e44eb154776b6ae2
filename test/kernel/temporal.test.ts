import * as fc from "fast-check";
import {
  always,
  and,
  atLeast,
  atMost,
  decide,
  defineGate,
  eventually,
  implies,
  not,
  or,
  robustness,
  stl,
  until,
  upper,
} from "margingate";
import { expect, test } from "vitest";
import { robustnessAt } from "../reference/kernels.ts";
import { coarse, exactly, extended, SEEDED, unsigned } from "../support/specs.ts";

const windows = fc.option(
  fc
    .tuple(fc.nat(5), fc.oneof(fc.nat(4), fc.constantFrom(20, 2 ** 40, Infinity)))
    .map(([from, width]) => [from, from + width]),
  { nil: undefined },
);
const atoms = fc
  .tuple(fc.constantFrom(atMost, atLeast), fc.constantFrom("x", "y"), coarse, fc.constantFrom(1, 3))
  .map(([atom, key, limit, scale]) => atom(key, limit, { scale }));

function formulas(depth) {
  if (depth === 0) return atoms;
  const inner = formulas(depth - 1);
  return fc.oneof(
    atoms,
    inner.map(not),
    fc.tuple(fc.constantFrom(and, or, implies), inner, inner).map(([join, a, b]) => join(a, b)),
    fc.tuple(fc.constantFrom(always, eventually), inner, windows).map(([over, a, window]) => over(a, window)),
    fc.tuple(inner, inner, windows).map(([a, b, window]) => until(a, b, window)),
  );
}

const traces = fc
  .integer({ min: 1, max: 13 })
  .chain((length) => fc.record({ x: exactly(length, extended), y: exactly(length, coarse) }));

test("nested formulas agree with brute force at every step", () => {
  fc.assert(
    fc.property(formulas(3), traces, (formula, signals) => {
      const expected = signals.x.map((_, step) => robustnessAt(formula, signals, step));
      expect(unsigned(robustness(formula, signals))).toEqual(unsigned(expected));
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test("robustness refuses NaN, missing and unequal signals", () => {
  const both = or(atMost("x", 1), atMost("y", 1));
  expect(() => robustness(both, { x: [0, 0], y: [0, NaN] })).toThrow("no NaN");
  expect(() => robustness(both, { x: [0, 0], y: [0] })).toThrow("the same length");
  expect(() => robustness(both, { x: [0] })).toThrow('"y" is missing');
  expect(() => always(both, [3, 2])).toThrow("cannot end before it starts");
  expect(() => always(both, [0, 1.5])).toThrow("window of always");
});

const check = (spec, prediction) =>
  decide(
    defineGate({ model: { version: "1", predict: () => prediction }, spec, risk: { alpha: 0.1 } }),
    { candidates: [{ name: "go" }] },
    { lambda: 0 },
  );

test("a formula's margin is its robustness at step 0, beside other constraints", async () => {
  const settles = stl("settles", eventually(always(atMost("x", 5, { scale: 2 }), [0, 1]), [0, 2]));
  const spec = [upper("x", 20), settles, stl("positive", always(atLeast("x", -9))), upper("y", 9)];
  const { evaluation } = await check(spec, { x: [9, 8, 3, 2], y: 0 });
  expect(evaluation.candidates[0]).toMatchObject({ score: 1, binding: "settles" });
});

test.each([
  [always(atMost("x", 1), [0, 4]), 5],
  [always(eventually(atMost("x", 1), [0, 2]), [1, 3]), 6],
  [always(atMost("x", 1), [3, Infinity]), 4],
  [not(until(always(atLeast("x", 1), [0, 2]), atLeast("x", 1), [0, 3])), 5],
])("a trajectory shorter than the windows is an error (%#)", async (formula, needed) => {
  expect((await check([stl("f", formula)], { x: Array(needed).fill(0) })).verdict).toBe("CERTIFY");
  const short = await check([stl("f", formula)], { x: Array(needed - 1).fill(0) });
  expect(short.verdict).toBe("ASK");
  expect(short.evaluation.error).toContain(`needs ${needed} steps`);
});
